"""`leakbench run` and `show`, on a real leak in a small library."""

import json
import shutil

import pytest
from support import Project

pytestmark = pytest.mark.network("builds the toy's pins")


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("measured"))
    project.output = project.json("run", "toy@2.6.1", "toy@2.7.0", "toy@2.8.0")
    return project


@pytest.fixture
def stored(project, measured):
    shutil.copytree(measured.results, project.results)
    return project


def shown(project, variant="reported"):
    [case] = project.json("show", "toy")["cases"]
    return case, {m["pin"]: m for m in case["measurements"] if m["variant"] == variant}


def test_finds_the_leak_in_one_release_only(measured):
    rows = {(m["pin"], m["variant"]): m for m in measured.output["measurements"]}
    assert [key for key, row in rows.items() if row["reproduced"]] == [("2.7.0", "reported")]
    assert sum(row["reproduced"] is False for row in rows.values()) == 5
    leak = rows["2.7.0", "reported"]
    assert (leak["status"], leak["verdict"], leak["resource"]) == ("ok", "growing", "memory")
    assert 200 < leak["growth_per_step"] < 800
    assert leak["metrics"]["zones"] == pytest.approx(1)
    assert leak["steps"] == 4000


def test_show_gives_the_range_and_names_the_gap(measured):
    case, _ = shown(measured)
    assert case["affected"] == [{"introduced": "2.7.0", "fixed": "2.8.0"}]
    assert (
        "introduced in 2.7.0, fixed by 2.8.0; no answer at 2.7.5"
        in measured.leakbench("show").stdout
    )


def test_an_expectation_is_compared_and_never_shown(stored):
    stored.edit("case.toml", 'introduced = "2.7.0"', 'introduced = "2.6.1"')
    assert shown(stored)[0]["affected"] == [{"introduced": "2.7.0", "fixed": "2.8.0"}]
    ran = stored.leakbench("run", "toy@2.6.1", "--variant", "reported", code=1)
    assert "against the expectation" in ran.stderr


@pytest.mark.parametrize(
    ("file", "old", "new", "part", "pins"),
    [
        ("workload.py", "60", "120", "workload", {"2.6.1", "2.7.0", "2.8.0"}),
        ("case.toml", "4000", "4001", "variant", {"2.6.1", "2.7.0", "2.8.0"}),
        ("locks/2.8.0.toml", '"1.16.0"', '"1.15.0"', "lock", {"2.8.0"}),
    ],
)
def test_a_change_makes_results_stale(stored, file, old, new, part, pins):
    stored.edit(file, old, new)
    case, rows = shown(stored)
    assert {pin for pin, row in rows.items() if row["stale"]} == pins
    assert all(rows[pin]["stale_because"] == [part] for pin in pins)
    assert all(rows[pin]["reproduced"] is None for pin in pins)
    assert all(span["fixed"] is None for span in case["affected"])


def test_wording_line_ends_and_new_variants_outdate_nothing(stored):
    (stored.case / "README.md").write_text("More words.")
    (stored.case / "other.py").write_text("from workload import setup, step\n")
    with (stored.case / "case.toml").open("a") as file:
        file.write('[variants.other]\nrole = "workaround"\nabout = "x"\nworkload = "other.py"\n')
    for path in (*stored.case.glob("*.*"), *stored.case.glob("locks/*")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert shown(stored)[0]["affected"] == [{"introduced": "2.7.0", "fixed": "2.8.0"}]


def test_an_older_pin_changes_no_stored_result(stored):
    before = {path: path.read_bytes() for path in stored.results.rglob("*.json*")}
    stored.leakbench("run", "toy@2.6.0", "--variant", "reported")
    assert {path: path.read_bytes() for path in before} == before


def test_a_failure_does_not_replace_a_good_trace(stored):
    stored.edit("case.toml", "steps =", 'max_memory = "1MB"\nsteps =')
    [failed] = stored.json("run", "toy@2.7.0", "--variant", "reported", code=3)["measurements"]
    assert failed["status"] == "capped"
    kept = shown(stored)[1]["2.7.0"]
    assert (kept["reproduced"], kept["later_failure"]["status"]) == (True, "capped")


def test_machines_are_never_mixed(project):
    project.leakbench("run", "toy@2.7.5", "--variant", "reported", "--machine", "one")
    project.leakbench("run", "toy@2.8.0", "--variant", "reported", "--machine", "two")
    case, _ = shown(project)
    ranges = {machine["machine"]: machine["affected"] for machine in case["machines"]}
    assert ranges == {"one": [{"introduced": None, "fixed": None}], "two": []}


def test_the_reference_is_not_written_by_accident(project):
    arguments = ("run", "toy@2.8.0", "--variant", "reported", "--machine", "reference")
    assert "overwrite the reference" in project.leakbench(*arguments, code=2).stderr
    assert not project.results.exists()
    project.leakbench(*arguments, env={"LEAKBENCH_UPDATE_REFERENCE": "1"})


def test_a_damaged_trace_is_named_and_the_rest_is_shown(stored):
    path = stored.results / "tester/traces/toy/2.8.0/reported.jsonl"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-3]))
    ran = stored.leakbench("show", "toy", "--json", code=2)
    assert str(path) in ran.stderr
    assert json.loads(ran.stdout)["cases"][0]["affected"] == [
        {"introduced": "2.7.0", "fixed": None}
    ]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["run", "tooy"], "Did you mean toy"),
        (["run", "toy@2.7.1"], "2.7.0"),
        (["run", "toy", "--variant", "same"], "same-name"),
        (["run", "toy", "--machine", "../x"], "cannot name a machine"),
        (["run", "toy", "--results", "asv.conf.json/x"], "cannot write results"),
        (["run", "--jobs", "0"], "--jobs"),
        (["show", "cutout"], "tfa-cutout-xla"),
        (["shwo"], "Did you mean show"),
    ],
)
def test_bad_input_gets_a_hint(project, arguments, hint):
    assert hint in project.leakbench(*arguments, code=2).stderr
    assert not project.results.exists()


def test_colour_only_where_it_is_wanted(measured):
    terminal = {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": ""}
    assert "\x1b[" in measured.leakbench("show", "toy", env=terminal).stdout
    assert "\x1b[" not in measured.leakbench("show", "toy", env=terminal | {"NO_COLOR": "1"}).stdout
    assert "\x1b[" not in measured.leakbench("show", "toy").stdout


@pytest.mark.quick
def test_help_has_examples_and_loads_no_heavy_library(project):
    ran = project.leakbench("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in ran.stderr.splitlines()}
    assert "Examples:" in ran.stdout
    assert "click" in imported
    assert not imported & {"asv", "rich", "rattler", "jinja2", "msgspec"}


@pytest.mark.quick
def test_an_ascii_terminal_gets_any_title(project):
    project.edit("case.toml", "A real leak", "Fuite de mémoire")
    env = {"PYTHONIOENCODING": "ascii"}
    assert "Fuite de m?moire" in project.leakbench("show", "toy", env=env).stdout
    assert "mémoire" in project.json("show", "toy", env=env)["cases"][0]["title"]
