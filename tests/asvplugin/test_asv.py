"""Stock asv's commands, through the plugin."""

import json
import math
import re
import shutil
import subprocess

import pytest
from planted import make_stale, plant, plant_all, published
from support import ROOT, Project, said

from leakbench.catalog import Catalog
from leakbench.results.asv_export import benchmarks_of

pytestmark = pytest.mark.network("builds the toy's pins")

GATE = ("--bench", "track_reproduced")


def results(project):
    """Pin -> benchmark -> a value per variant, from asv's files."""
    names = {p.commit: p.name for p in project.pins}
    files = map(json.loads, map(bytes.decode, _contents(project)))
    return {names[f["commit_hash"]]: {k: v[0] for k, v in f["results"].items()} for f in files}


def _contents(project):
    return [path.read_bytes() for path in sorted(project.results.glob("tester/*-leakbench.json"))]


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("everything"))
    project.log = project.asv("run", "ALL").stdout
    return project


def test_all_measures_each_variant_once_for_every_benchmark(everything):
    found = results(everything)
    assert {pin: row["toy.track_reproduced"] for pin, row in found.items()} == {
        "2.6.0": [0], "2.6.1": [0], "2.7.0": [1], "2.7.5": [1], "2.8.0": [0],
    }  # fmt: skip
    assert found["2.7.5"]["toy.track_zones"] == [1, 0]
    assert found["2.7.5"]["toy.track_retained_bytes"][0] > 200
    assert min(found["2.7.5"]["toy.track_peakmem"]) > 5e6
    assert everything.log.count("Measuring") == 10
    listed = json.loads((everything.results / "benchmarks.json").read_text())
    assert listed["toy.track_peakmem"]["type"] == "peakmemory"


def test_leakbench_writes_the_same_files_from_the_same_traces(everything):
    before = _contents(everything)
    for path in everything.results.glob("tester/*-leakbench.json"):
        path.unlink()
    assert "10 of 10 already" in everything.leakbench("run", "toy", "--skip-measured").stderr
    assert _contents(everything) == before


def test_compare_needs_no_machine(everything):
    table = everything.asv("compare", "toy@2.7.5", "toy@2.8.0").stdout
    assert re.search(r"\| -\s+\| 1\s+\| 0\s.*track_reproduced", table)


def test_no_range_means_the_newest_pin(project):
    project.asv("run", *GATE)
    assert list(results(project)) == ["2.8.0"]


def test_a_range_leaves_out_its_first_pin(project):
    project.asv("run", "toy@2.6.1..toy@2.7.5", *GATE)
    assert set(results(project)) == {"2.7.0", "2.7.5"}


@pytest.mark.parametrize(
    ("old", "new", "code"), [("2.6.1", "2.7.0", 1), ("2.7.0", "2.7.5", 0), ("2.7.5", "2.8.0", 0)]
)
def test_the_gate_fails_only_when_a_leak_starts(project, old, new, code):
    project.asv("continuous", *GATE, f"toy@{old}", f"toy@{new}", code=code)
    assert set(results(project)) == {old, new}


def test_find_names_the_release(project):
    log = project.asv("find", "toy@2.6.0..toy@2.7.5", "track_reproduced").stdout
    assert re.search("regression found: .*<toy@2.7.0>", log)


def test_check_and_dry_and_quick_runs_store_nothing(project):
    assert "No problems found" in project.asv("check").stdout
    assert "Measuring" in project.asv("run", "--dry-run", *GATE).stdout
    assert "Measuring" in project.asv("run", "--quick", "-j2", *GATE).stdout
    assert not project.results.exists()


def test_a_failure_fails_the_run_and_keeps_the_good_value(project):
    project.asv("run", "toy@2.7.5^!", *GATE)
    project.edit("case.toml", "steps =", 'max_memory = "1MB"\nsteps =')
    assert "memory cap" in project.asv("run", "toy@2.7.5^!", *GATE, code=2).stdout
    assert results(project)["2.7.5"]["toy.track_reproduced"] == [1]


def test_missing_hardware_is_a_skip(project):
    project.edit("case.toml", 'role = "control"', 'role = "reported"\ngpu = true')
    project.asv("run", *GATE, env={"CUDA_VISIBLE_DEVICES": ""})
    reported, gpu = results(project)["2.8.0"]["toy.track_reproduced"]
    assert reported == 0
    assert math.isnan(gpu)


def test_compare_shows_no_stale_value(project):
    project.leakbench("run", "toy@2.7.5", "toy@2.8.0", "--variant", "reported")
    project.edit("locks/2.8.0.toml", '"1.16.0"', '"1.15.0"')
    table = project.asv("compare", "toy@2.7.5", "toy@2.8.0").stdout
    assert re.search(r"\| 1\s+\| n/a\s.*track_reproduced", table)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["run", "toy@2.6.1..toy@2.7.1"], "Did you mean"),
        (["continuous", "toy@2.8.0", "tfa-cutout-xla@0.19.0"], "different cases"),
        (["run", "--python=same"], "own interpreter"),
        (["run", "--profile"], "leakbench explain"),
        (["profile", "toy.track_peakmem"], "leakbench explain"),
        (["run", "--machine=reference"], "LEAKBENCH_UPDATE_REFERENCE"),
    ],
)
def test_bad_input_is_not_mistaken_for_a_leak(project, arguments, hint):
    assert hint in said(project.asv(*arguments, code=2))
    assert not project.results.exists()


def test_a_misspelt_benchmark_does_not_fail_the_gate_as_a_leak(project):
    project.asv("continuous", "--bench=nothing", "toy@2.6.1", "toy@2.7.0", code=2)


def test_find_sees_a_change_at_the_first_pin_of_its_range(project):
    log = project.asv("find", "toy@2.6.1..toy@2.7.0", *GATE[1:]).stdout
    assert re.search("regression found: .*<toy@2.7.0>", log)


def test_names_that_differ_only_in_dashes_keep_their_results_apart(project):
    for name, rate in (("a-b", 2000), ("a_b", 0)):
        shutil.copytree(project.case, project.case.with_name(name))
        plant(project, "2.7.0", rate, case=project.case.with_name(name))
    project.asv("run", "a_b@2.8.0^!", *GATE)
    listed = json.loads((published(project) / "index.json").read_text())["benchmarks"]
    titles = {name: one["pretty_name"] for name, one in listed.items() if "reproduced" in name}
    assert titles["a_b.track_reproduced"].startswith("a-b:")
    [other] = [name for name, title in titles.items() if title.startswith("a_b:")]
    [stored] = _contents(project)
    assert json.loads(stored)["results"][other][0] == [0]


@pytest.mark.parametrize("gone", ["results.Results.save", "commands.find.run_benchmarks"])
def test_an_asv_without_a_wrapped_function_stops_with_its_name(project, gone):
    (project.folder / "sitecustomize.py").write_text(f"import asv.commands.find\ndel asv.{gone}\n")
    ran = project.asv("run", *GATE, code=2, env={"PYTHONPATH": str(project.folder)})
    assert gone.rpartition(".")[2] + ", which leakbench builds on" in ran.stdout + ran.stderr


def test_skip_existing_measures_what_is_stale_or_never_ran(project):
    plant_all(project)
    plant_all(project, [0, 0, 0, 0, None], variant="same-name")
    make_stale(plant(project, "2.7.0"))
    plant(project, "2.6.0", variant="same-name", status="crashed", reason="oops")
    log = project.asv("run", "ALL", "-k", "--bench=peakmem").stdout
    assert re.findall("Measuring (.*)", log) == ["toy@2.8.0 same-name", "toy@2.7.0 reported"]
    assert "Nothing is new" in project.asv("run", "NEW").stdout


def test_a_run_counts_and_visits_only_what_applies(project):
    shutil.copytree(project.case, project.case.with_name("other"))
    log = said(project.asv("run", "--bench", "toy.track_reproduced"))
    assert re.search(r"To measure: 1 pin .* GB.* Running 1 total benchmarks", log)
    assert "other@" not in log and "[100.00%]" in log


def test_the_gate_without_bench_ignores_a_figure_that_varies(project):
    step = "return bytearray(b'x') * (40_000_000 * (dateutil.__version__ == '2.6.1'))"
    project.plant("pass", setup=f"import dateutil; {step}")
    project.asv("continuous", "--quick", "toy@2.6.0", "toy@2.6.1")
    project.asv("continuous", "--bench=peakmem.*reported", "toy@2.6.0", "toy@2.6.1", code=1)


@pytest.mark.quick
def test_the_plugin_in_another_suite_names_what_to_do(project):
    config = project.folder / "asv.conf.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"dvcs": "git", "repo": "."}))
    assert "leakbench init ." in said(project.asv("run", code=2))


@pytest.mark.quick
def test_each_featured_report_has_a_module_that_is_true_to_its_case():
    for case in (case for case in Catalog([ROOT / "cases"]).cases() if case.spec.featured):
        text = (ROOT / f"benchmarks/{case.asv_name}.py").read_text()
        assert case.spec.report in text and f'benchmark_class("{case.name}")' in text
        named = set(re.findall(r"track_(\w+)", text))
        assert {"peakmem", case.spec.problem.metric} <= named
        assert named <= {one.figure for one in benchmarks_of(case)}


@pytest.mark.quick
def test_git_keeps_every_machines_results(tmp_path):
    shutil.copy(ROOT / ".gitignore", tmp_path)
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    trace = "results/docker/traces/toy/1.0/gpu.jsonl"
    assert subprocess.run(["git", "check-ignore", trace], cwd=tmp_path).returncode == 1
