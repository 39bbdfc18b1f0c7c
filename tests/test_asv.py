"""Stock asv's commands, through the plugin."""

import json
import math
import re
import shutil
import socket
import urllib.request

import pytest
from planted import plant, published
from support import Project, wait_for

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


def test_publish_and_preview(everything):
    everything.asv("publish")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    server = everything.start("asv", "preview", "--port", port)

    def index():
        try:
            return json.load(urllib.request.urlopen(f"http://127.0.0.1:{port}/index.json"))
        except OSError:
            return None

    try:
        assert "toy.track_retained_bytes" in wait_for(index)["benchmarks"]
    finally:
        server.kill()
        server.communicate()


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


def test_check_and_a_dry_run_store_nothing(project):
    assert "No problems found" in project.asv("check").stdout
    assert "Measuring" in project.asv("run", "--dry-run", *GATE).stdout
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


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["run", "toy@2.6.1..toy@2.7.1"], "Did you mean"),
        (["continuous", "toy@2.8.0", "tfa-cutout-xla@0.19.0"], "different cases"),
        (["run", "--python=same"], "own interpreter"),
    ],
)
def test_bad_input_is_not_mistaken_for_a_leak(project, arguments, hint):
    assert hint in project.asv(*arguments, code=2).stdout


def test_a_misspelt_benchmark_does_not_fail_the_gate_as_a_leak(project):
    project.asv("continuous", "--bench=nothing", "toy@2.6.1", "toy@2.7.0", code=2)


def test_find_knows_of_a_change_from_stored_results(project):
    plant(project, "2.6.1", 0)
    plant(project, "2.7.0", 2000)
    assert "always names" not in project.asv("find", "toy@2.6.1..toy@2.7.5", *GATE[1:]).stdout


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


@pytest.mark.parametrize("gone", ["results.Results.load_data", "commands.find.run_benchmarks"])
def test_an_asv_without_a_wrapped_function_stops_with_its_name(project, gone):
    (project.folder / "sitecustomize.py").write_text(f"import asv.commands.find\ndel asv.{gone}\n")
    ran = project.asv("run", *GATE, code=2, env={"PYTHONPATH": str(project.folder)})
    assert gone.rpartition(".")[2] + ", which leakbench builds on" in ran.stdout + ran.stderr
