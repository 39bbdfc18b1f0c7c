"""A plain asv benchmark that someone adds to benchmarks/."""

import json
import re

import pytest
from planted import plant, published
from support import said

pytestmark = pytest.mark.network("builds the toy's pins")

MINE = """
import importlib.util
import dateutil

def track_minor():
    assert not importlib.util.find_spec("msgspec"), "asv's own packages are in sight"
    return int(dateutil.__version__.split(".")[1])
"""


def add(project, name, text):
    with (project.folder / "benchmarks" / name).open("a") as file:
        file.write(text)


def test_it_runs_in_the_pin_and_is_kept_until_the_lock_changes(project):
    add(project, "mine.py", MINE)
    add(project, "elsewhere.py", "import absent\ndef track_it(): return 1\n")
    log = said(project.asv("continuous", "--bench=mine", "toy@2.7.5", "toy@2.8.0", code=1))
    assert "elsewhere is skipped at toy@2.7.5, which has no package absent" in log
    project.leakbench("run", "toy@2.8.0", "--variant=reported")  # which writes the same file
    assert re.search(
        r"\| 7\s+\| 8\s.*mine", project.asv("compare", "toy@2.7.5", "toy@2.8.0").stdout
    )
    plant(project, "2.7.5")
    (graph,) = published(project).glob("graphs/**/machine-tester/**/mine.track_minor.json")
    assert [value for _, value in json.loads(graph.read_text())] == [7, 8]

    again = ("run", "-k", "--bench=mine", "toy@2.8.0^!")
    assert "track_minor" not in project.asv(*again).stdout
    (project.case / "locks/2.8.0.toml").write_text((project.case / "locks/2.6.1.toml").read_text())
    assert "track_minor 6" in said(project.asv(*again))


def test_one_that_raises_fails_the_run_also_beside_the_cases_benchmarks(project):
    add(project, "cases.py", "def track_bad(): raise SystemExit('no good')\n")
    add(project, "cases.py", "def mem_list(): return [0] * 1000\n")
    log = said(project.asv("run", "-e", "--bench=^cases", code=2))
    assert "no good" in log and re.search(r"mem_list 8\.?\d*k", log)
