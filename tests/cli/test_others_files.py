"""Outside its cache, leakbench replaces only what it wrote itself."""

import json
from xml.etree import ElementTree

import pytest
from library import Library

RUN = ("run", "toy@2.7.0", "--variant=reported")
# As stock asv writes them.
BENCHMARKS = {
    "bench.time_it": {"code": "def time_it(): pass", "name": "bench.time_it"},
    "version": 2,
}
MACHINE = {"arch": "x86_64", "machine": "tester", "os": "Linux 6.8", "ram": "16GB", "version": 1}


@pytest.mark.quick
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("benchmarks.json", '[{"model": "resnet", "acc": 0.91}]'),
        ("benchmarks.json", json.dumps(BENCHMARKS)),
        ("benchmarks.json", "resnet,0.91"),
        ("tester/machine.json", json.dumps(MACHINE)),
        ("tester/ID-leakbench.json", '{"mine": 1}'),
        ("tester/traces/toy/2.7.0/reported.jsonl", '{"loss": 0.3}\n'),
        ("tester/traces/toy/2.7.0/reported.failed.jsonl", '{"loss": 0.3}\n'),
    ],
)
def test_run_refuses_a_file_of_the_users_by_name_before_it_measures(project, name, text):
    path = project.results / name.replace("ID", project.pins[2].commit[:8])
    path.parent.mkdir(parents=True)
    path.write_text(text)
    assert f"{path.name} is not as leakbench writes it" in project.leakbench(*RUN, code=2).stderr
    assert [one for one in project.results.rglob("*") if one.is_file()] == [path]
    assert path.read_text() == text


@pytest.mark.quick
def test_so_do_asv_and_explain(project):
    paths = [
        project.results / n for n in ("benchmarks.json", "tester/explanations/toy/2.7.0.jsonl")
    ]
    paths[1].parent.mkdir(parents=True)
    for path in paths:
        path.write_text("mine")
    assert "benchmarks.json" in "".join(project.asv("run", "toy@2.7.0^!", code=2).stdout.split())
    assert "2.7.0.jsonl" in project.leakbench("explain", "toy@2.7.0", code=2).stderr
    assert [path.read_text() for path in paths] == ["mine", "mine"]


def test_its_own_files_are_replaced_though_they_were_cut_short(project):
    project.leakbench(*RUN)
    paths = [path for path in project.results.rglob("*") if path.is_file()]
    for path in paths:
        path.write_bytes(path.read_bytes()[:-10])
    project.leakbench(*RUN)
    assert len(paths) == 4 and all(path.read_text().endswith("}\n") for path in paths)


@pytest.mark.quick
def test_init_keeps_settings_that_were_edited(project, tmp_path):
    Library(tmp_path / "library")
    init = ("init", "gate", "--case=toy", f"--repo={tmp_path / 'library'}")
    project.leakbench(*init)
    project.leakbench(*init)
    settings = project.folder / "gate/cases/toy-commits/commits.toml"
    settings.write_text(edited := f"{settings.read_text()}# why we gate\n")
    assert "commits.toml is not as leakbench" in project.leakbench(*init, code=2).stderr
    assert settings.read_text() == edited


CONFTEST = """
import os, pathlib, shutil
class Reporter:
    "As plugins do: a fresh folder, a file held open, one appended to, and one at the end."
    def __init__(self):
        shutil.rmtree("reports", ignore_errors=True)
        os.makedirs("reports")
        self.held = open("held.log", "w", buffering=1)
    def pytest_runtest_logreport(self, report):
        if report.when == "call":
            print(report.head_line, file=self.held)
            pathlib.Path("reports", report.head_line).write_text("")
        with open("appended.log", "a") as log:
            print(report.when, file=log)
    def pytest_sessionfinish(self):
        with open("appended.log", "a") as log:
            print("end", file=log)
def pytest_configure(config):
    config.pluginmanager.register(Reporter())
"""
TESTS = """
import logging, pytest
def test_first(cache):
    logging.info("EVIDENCE")
    cache.set("mine", 1)
@pytest.mark.no_leak(budget=2)
def test_marked():
    with open("held_by_the_test", "w") as file:
        file.write("real")
def test_last(cache):
    assert cache.get("mine", None) == 1
"""


def test_the_markers_second_pytest_spares_the_outputs_of_the_first(project):
    folder = project.folder
    (folder / "pytest.ini").write_text("[pytest]\nlog_file = run.log\nlog_file_level = INFO\n")
    (folder / "conftest.py").write_text(CONFTEST)
    (folder / "test_it.py").write_text(TESTS)
    (folder / "held_by_the_test").write_text("old")
    project.run("pytest", "--cache-clear", "--junitxml=out.xml", "--debug=debug.log", "test_it.py")
    names = ["test_first", "test_marked", "test_last"]
    assert "EVIDENCE" in (folder / "run.log").read_text()
    assert b"\0" not in (folder / "debug.log").read_bytes()
    assert (folder / "held.log").read_text().split() == names
    assert {path.name for path in (folder / "reports").iterdir()} == set(names)
    assert (folder / "appended.log").read_text().split() == ["setup", "call", "teardown"] * 3 + [
        "end"
    ]
    assert len(list(ElementTree.parse(folder / "out.xml").iter("testcase"))) == 3
    assert (folder / "held_by_the_test").read_text() == "real"
