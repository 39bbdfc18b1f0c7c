"""Files that commit cf8b9b8 stored, and the answers that it gave. Never write them again."""

import json
import re
import shutil

import pytest
from planted import published
from support import ROOT

pytestmark = pytest.mark.quick

RELEASED = ROOT / "tests/released"
ANSWERS = json.loads((RELEASED / "answers.json").read_text())


@pytest.fixture
def project(project):
    shutil.rmtree(project.case)
    shutil.copytree(RELEASED, project.folder, dirs_exist_ok=True)
    return project


def only_keys_of(old, new):
    """Keys may be added."""
    if isinstance(old, dict):
        return {key: only_keys_of(value, new[key]) for key, value in old.items()}
    if isinstance(old, list):
        return [only_keys_of(*pair) for pair in zip(old, new, strict=True)]
    return new


@pytest.mark.parametrize("case", ["toy", "toy-commits"])
def test_show_gives_the_same_answers(project, case):
    shown = project.json("show", case, "--results", "results")
    assert only_keys_of(ANSWERS[case], shown) == ANSWERS[case]


def test_audit_gives_the_same_finding(project):
    (project.folder / "r.txt").write_text("python-dateutil==2.7.0\nflask\n")
    found = project.json("audit", "r.txt", "--results", "results", code=1)
    found["unchecked"] = [item for item in found["unchecked"] if item["text"] == "flask"]
    assert only_keys_of(ANSWERS["audit"], found) == ANSWERS["audit"]


def test_the_site_keeps_its_addresses_feed_ids_and_benchmarks(project):
    site = published(project)
    assert [address for address in ANSWERS["addresses"] if not (site / address).is_file()] == []
    assert sorted(re.findall("<id>(.*?)</id>", (site / "feed.xml").read_text())) == ANSWERS["feed"]
    assert json.loads((site / "index.json").read_text())["benchmarks"].keys() >= {
        *ANSWERS["benchmarks"]
    }
    assert "__instances" in (site / "cases/toy/index.html").read_text()  # the explanation


@pytest.mark.parametrize(("command", "flags"), ANSWERS["flags"].items())
def test_every_flag_is_still_there(project, command, flags):
    assert set(re.findall(r"--[a-z-]+", project.leakbench(command, "--help").stdout)) >= set(flags)


def test_check_keeps_its_keys(project):
    (project.folder / "w.py").write_text("import os\ndef setup(): pass\ndef step(_): os.dup(0)\n")
    assert project.json("check", "w.py", code=1).keys() >= set(ANSWERS["check"])
