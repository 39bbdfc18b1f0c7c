"""`new` and `pin`, against an index of made-up releases."""

import runpy
import shutil

import pytest
from package_index import PackageIndex
from support import ROOT, TOY

from leakbench.catalog import Case
from leakbench.catalog.lock import read_lock
from leakbench.measuring.validation import workload_of
from leakbench.tasks.new import new_case

pytestmark = pytest.mark.network("locks and builds on conda-forge's interpreters")

LEAKING = "kept = []\ndef work():\n    kept.append(bytearray(500))\n"
FIXED = "def work():\n    bytearray(500)\n"
WORKLOAD = '"""Call work()."""\nimport gadget\ndef setup(): pass\ndef step(_): gadget.work()\n'


@pytest.fixture
def index(project):
    index = PackageIndex()
    index.publish("helper", "1", "2022-06-01")
    index.publish("helper", "2", "2022-08-01")
    index.publish("gadget", "1.0", "2022-07-01", code=LEAKING, needs=["helper"])
    index.publish("gadget", "1.1", "2022-09-01", code=FIXED, needs=["helper"])
    project.env["UV_DEFAULT_INDEX"] = index.url
    yield index
    index.close()


@pytest.fixture
def gadget(project, index, monkeypatch):
    """A case whose one old pin lends its interpreter, which spares each test a conda solve."""
    monkeypatch.chdir(project.folder)
    new_case("gadget", "gadget", None, "", 100)
    locks = project.folder / "cases/gadget/locks"
    locks.mkdir()
    seed = (TOY / "locks/2.6.0.toml").read_text()
    seed = seed.replace("python-dateutil", "gadget").replace("2.6.0", "0.1")
    (locks / "0.1.toml").write_text(seed.replace("2023-01-01", "2022-01-01"))
    return locks


def wheels(path):
    return {wheel.name: wheel.version for wheel in read_lock(path).pypi}


def names(locks):
    return sorted(path.stem for path in locks.iterdir())


def test_three_commands_take_a_workload_to_a_measured_case(project, index):
    (project.folder / "leak.py").write_text(WORKLOAD, encoding="utf-8-sig")
    before = set(project.folder.rglob("*"))
    project.leakbench("new", "gadget", "--workload", "leak.py", "--steps", "1000")
    project.leakbench("pin", "gadget", "1.0", "v1.1.0")
    case = Case(project.folder / "cases/gadget")
    assert all(path.is_relative_to(case.folder) for path in set(project.folder.rglob("*")) - before)
    assert (case.spec.title, case.spec.steps) == ("Call work()", 1000)
    assert [pin.lock.versions()["helper"] for pin in case.pins] == ["1", "2"]
    assert all(pin.lock.versions()["python"].startswith("3.10.") for pin in case.pins)
    assert "127.0.0.1" not in case.lock_path("1.0").read_text()

    project.leakbench("run", "gadget")
    (shown,) = project.json("show", "gadget")["cases"]
    assert shown["affected"] == [{"introduced": None, "fixed": "1.1"}]


def test_an_unwritten_workload_is_no_answer(project, gadget):
    project.leakbench("pin", "gadget", "1.0")
    (measured,) = project.json("run", "gadget@1.0", code=3)["measurements"]
    assert measured["reproduced"] is None
    assert "write step()" in measured["reason"]


def test_a_dependency_that_is_left_out_stays_out_of_the_next_pin(project, index, gadget):
    project.leakbench("pin", "gadget", "1.0", "--without", "helper")
    project.leakbench("pin", "gadget", "1.1")
    assert [list(wheels(gadget / f"{name}.toml")) for name in ("1.0", "1.1")] == [["gadget"]] * 2


def test_like_holds_the_other_packages_and_says_what_had_to_move(project, index, gadget):
    index.publish("gadget", "1.2", "2022-10-01", needs=["helper>=2"])
    project.leakbench("pin", "gadget", "1.0")
    said = project.leakbench("pin", "gadget", "1.1", "1.2", "--like", "1.0").stdout
    assert wheels(gadget / "1.1.toml") == {"gadget": "1.1", "helper": "1"}
    assert "nothing else" in said
    assert "helper 1 -> 2" in said


def test_a_release_that_does_not_resolve_gets_no_lock_and_stops_no_other(project, index, gadget):
    index.publish("gadget", "0.9", "2022-06-15", needs=["helper>=9"])
    said = project.leakbench("pin", "gadget", "0.9", "1.0", code=3).stderr
    assert "helper>=9" in said
    assert names(gadget) == ["0.1", "1.0"]


def test_newer_and_all_add_only_what_is_missing(project, index, gadget):
    index.publish("gadget", "1.2", "2022-10-01", tag=None)
    index.publish("gadget", "2.0rc1", "2022-11-01")
    index.publish("gadget", "1.3", "2022-12-01")
    project.leakbench("pin", "gadget", "1.1")
    assert "1.2" in project.leakbench("pin", "gadget", "--newer").stdout
    assert names(gadget) == ["0.1", "1.1", "1.3"]
    assert "no release" in project.leakbench("pin", "gadget", "--newer").stdout
    project.leakbench("pin", "gadget", "--all")
    assert names(gadget) == ["0.1", "1.0", "1.1", "1.3"]


def test_a_neighbours_held_version_is_kept_until_a_release_forbids_it(project, index, gadget):
    index.publish("gadget", "1.2", "2022-10-01", needs=["helper>=2"])
    project.leakbench("pin", "gadget", "1.0", "--with", "helper==1")
    said = project.leakbench("pin", "gadget", "--newer").stderr
    assert [wheels(gadget / f"{pin}.toml")["helper"] for pin in ("1.1", "1.2")] == ["1", "2"]
    assert "without the neighbour's versions" in said


def test_a_lock_is_never_written_over(project, gadget):
    project.leakbench("pin", "gadget", "1.1")
    assert "already" in project.leakbench("pin", "gadget", "1.1").stdout
    held = ("pin", "gadget", "1.1", "--with", "helper==1")
    assert "--name" in project.leakbench(*held, code=2).stderr
    project.leakbench(*held, "--name", "old/1.1")
    assert [wheels(gadget / file)["helper"] for file in ("1.1.toml", "old/1.1.toml")] == ["2", "1"]


def test_case_toml_may_name_the_pin_that_is_about_to_be_made(project, gadget):
    file = gadget.parent / "case.toml"
    file.write_text('expect = [{ fixed = "1.1" }]\n' + file.read_text())
    project.leakbench("pin", "gadget", "1.1")
    assert [pin.name for pin in Case(gadget.parent).pins] == ["0.1", "1.1"]


def test_a_bundled_case_is_pinned_in_a_copy(project, index):
    index.publish("numpy", "2.4.0.1", "2025-12-21")
    bundled = ROOT / "cases/numpy-flat-assign/locks"
    before = names(bundled)
    project.leakbench("pin", "numpy-flat-assign", "9", code=2)
    assert not (project.folder / "cases/numpy-flat-assign").exists()
    project.leakbench("pin", "numpy-flat-assign", "2.4.0.1")
    assert names(bundled) == before
    assert names(project.folder / "cases/numpy-flat-assign/locks") == sorted([*before, "2.4.0.1"])


@pytest.mark.quick
def test_a_case_in_another_language_has_nothing_newer(project, index):
    shutil.move(project.case / "workload.py", project.case / "workload.jl")
    project.edit("case.toml", "format = 1\n", 'format = 1\nworkload = "workload.jl"\n')
    assert "Nothing pinned" in project.leakbench("pin", "toy", "--newer").stdout
    assert "not a version" in project.leakbench("pin", "toy", "../1", code=2).stderr
    dated = ("pin", "toy", "1.0.0", "--as-of", "2024-01-01")
    assert "Python packages only" in project.leakbench(*dated, code=2).stderr


@pytest.mark.quick
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["gadget"], "--newer"),
        (["gadget", "1.0", "--all"], "--newer"),
        (["gadget", "1.10"], "Did you mean 1.1"),
        (["gadget", "1.0", "--like", "7"], "unknown pin"),
        (["gadget", "1.0", "--name", "../x"], "cannot name a pin"),
        (["gadget", "1.0", "--with", "a b"], "not a requirement"),
        (["gadget", "1.0", "--python", "three"], "not a Python version"),
        (["toy", "1.0"], "key 'package'"),
    ],
)
def test_pin_refuses(project, gadget, arguments, words):
    assert words in project.leakbench("pin", *arguments, code=2).stderr
    assert names(gadget) == ["0.1"]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("arguments", "source", "words"),
    [
        (["toy"], "", "exists already"),
        (["tfa_cutout_xla"], "", "tfa-cutout-xla already"),
        (["../up"], "", "cannot name a case"),
        (["x", "--package", "x==1"], "", "not a package name"),
        (["x", "--report", "1234"], "", "takes a link"),
        (["x", "--workload", "w.py"], "def setup(): pass", "has no step(state)"),
        (["x", "--workload", "w.py"], "def setup(", "not valid Python"),
    ],
)
def test_new_refuses_and_writes_nothing(project, arguments, source, words):
    (project.folder / "w.py").write_text(source)
    assert words in project.leakbench("new", *arguments, code=2).stderr
    assert [path.name for path in (project.folder / "cases").iterdir()] == ["toy"]


@pytest.mark.parametrize(
    ("head", "encoding"),
    [
        ("# coding: latin-1", "latin-1"),
        ("#!/usr/bin/env python\n# -*- coding: cp1252 -*-", "cp1252"),
        ("\n\n# coding: latin-1", "utf-8"),  # too late to count, until the blank lines go
        ("", "utf-8-sig"),
    ],
)
def test_a_case_has_the_strings_of_its_script(tmp_path, monkeypatch, head, encoding):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "script.py"
    script.write_text(f"{head}\nword = str('café # coding: latin-1')\n", encoding)
    folder, _ = new_case("accents", "gadget", workload_of(script), "", 100)
    assert runpy.run_path(str(folder / "workload.py"))["word"] == "café # coding: latin-1"
