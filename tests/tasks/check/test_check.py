"""`leakbench check`, as a user runs it."""

import json
import os
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest
from support import ROOT, processes_naming

from leakbench.environments.builds.interpreter import Interpreter
from leakbench.environments.cache import Cache
from leakbench.measuring.entry import measure
from leakbench.measuring.schedules import FixedSchedule
from leakbench.measuring.workload import Limits, Workload

WORKLOADS = ROOT / "tests/workloads"
IMPORTS = "import ctypes, os, subprocess, sys, time"


def write(project, step, setup="return []", name="workload.py"):
    file = project.folder / name
    file.parent.mkdir(exist_ok=True)
    setup, step = (textwrap.indent(body, "    ") for body in (setup, step))
    file.write_text(f"{IMPORTS}\ndef setup():\n{setup}\ndef step(state):\n{step}\n")
    return file


@pytest.mark.parametrize(
    ("name", "resource", "rate"),
    [
        ("calibration/py_32b", "memory", 48),  # with malloc's header
        ("calibration/in_thread", "memory", 1024),
        ("calibration/mmap_shared", "memory", 16384),
        ("calibration/thread", "threads", 1),
        ("hard/no_access_mapping", "memory", 2**20),
        ("hard/memory_file", "memory", 2048),
        ("hard/late_flood", "memory", 2**18),
    ],
)
def test_each_kind_of_leak_is_found_within_the_cap(project, name, resource, rate):
    budget = "--budget=30" if "late" in name else "--budget=3"  # the flood ends at the cap
    found = project.json("check", WORKLOADS / f"{name}.py", "--max-memory=400MB", budget, code=1)
    assert (found["status"], found["verdict"], found["resource"]) == ("ok", "growing", resource)
    assert found["growth_per_step"] == pytest.approx(rate, rel=0.1)
    assert found["peak_bytes"] < 400e6


def test_rss_without_live_bytes_is_called_fragmentation(project):
    shown = project.leakbench("check", WORKLOADS / "hard/resident_only.py", "--budget=8").stdout
    assert shown.startswith("flat: no growth above")
    assert "fragmentation" in shown


def test_the_report_has_the_rate_its_spread_its_steps_and_a_plot(project):
    file = WORKLOADS / "calibration/malloc_1m.py"
    shown = project.leakbench("check", file, "--max-memory=200MB", code=1).stdout
    assert shown.startswith("growing: live memory up 1.05 MB per step")
    assert "spread 1.05 MB to 1.05 MB" in shown
    assert "samples over steps" in shown
    assert "█" in shown
    assert "\x1b" not in shown


def test_too_few_steps_are_inconclusive(project):
    file = write(project, "time.sleep(0.2); state.append(bytes(1000))")
    found = project.json("check", file, "--budget=1", code=3)
    assert (found["status"], found["verdict"]) == ("ok", "inconclusive")


@pytest.mark.quick
@pytest.mark.parametrize(
    ("source", "words"),
    [
        (None, "does not exist"),
        ("def step(state:\n", "line 1: syntax error"),
        ("def setup(): pass\n", "has no step(state)"),
        ("size = 3\n", "def setup():"),
        ("def setup(): pass\nasync def step(): pass\n", "write step(state)"),
        ("def setup(): pass\ndef step(): pass\n", "write step(state)"),
        ("\0", "not Python source"),
    ],
)
def test_what_is_no_workload_is_refused(project, source, words):
    if source is not None:
        (project.folder / "w.py").write_text(source)
    assert words in project.leakbench("check", "w.py", code=2).stderr


@pytest.mark.quick
@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--budget=0", "above 0"),
        ("--max-memory=lots", "not a size"),
        ("--python=3.6", "too old"),
        ("--python=./nowhere", "neither a version"),
        ("--python=/bin/true", "not a working Python"),
        ("--with=two words", "neither a requirement"),
    ],
)
def test_a_bad_option_is_named(project, option, words):
    assert words in project.leakbench("check", write(project, "pass"), option, code=2).stderr


def test_an_unknown_package_is_unbuildable(project):
    (project.folder / "index").mkdir()
    env = {"UV_DEFAULT_INDEX": (project.folder / "index").as_uri()}
    found = project.json("check", write(project, "pass"), "--with=absent", code=3, env=env)
    assert (found["status"], found["verdict"]) == ("unbuildable", None)
    assert "absent" in found["reason"]


def test_with_adds_a_package_beside_the_interpreter_and_builds_once(project, monkeypatch):
    file = WORKLOADS / "public-reports/dateutil-tzoffset-cache/workload.py"
    wanted = "python-dateutil==2.7.5"
    found = project.json("check", file, "--with", wanted, "--max-memory=60MB", code=1)
    assert found["verdict"] == "growing"
    monkeypatch.setattr("leakbench.environments.indexes.pypi.install_exactly", None)
    with Interpreter(None, [wanted]).executable(Cache()) as python:
        assert list(python.parents[1].glob("lib/*/site-packages/python_dateutil-2.7.5*"))
    own = Path(sysconfig.get_path("purelib"))
    assert list(own.glob("pytest-*"))
    assert not list(own.glob("python_dateutil-2.7.5*"))


SAY = "print('my last words', file=sys.stderr)\n"


@pytest.mark.parametrize(
    ("step", "status", "words"),
    [
        (SAY + "raise KeyError('lost')", "crashed", "KeyError: 'lost'"),
        (SAY + "sys.exit(0)", "crashed", "SystemExit"),
        (SAY + "os._exit(0)", "crashed", "exited early with code 0"),
        (SAY + "ctypes.string_at(0)", "crashed", "Segmentation fault"),
        (SAY + "input()", "crashed", "EOFError"),
        (SAY + "time.sleep(600)", "capped", "line 7 in step"),
        (SAY + "while True: state.append(b'x' * 10**6)", "capped", "memory cap of 200 MB"),
        (
            SAY + "file = os.memfd_create('x')\nwhile True: os.write(file, bytes(10**6))",
            "capped",
            "memory cap of 200 MB",
        ),
    ],
    ids=["raises", "exits", "exits at once", "segfaults", "reads", "hangs", "eats", "eats a file"],
)
def test_a_fault_gets_its_status_and_leaves_no_process(project, step, status, words):
    daemon = "if not os.fork(): os.setsid(); time.sleep(600)\nreturn []"
    file = write(project, step, daemon)
    found = project.json("check", file, "--budget=2", "--max-memory=200MB", code=3)
    assert (found["status"], found["verdict"]) == (status, None)
    assert words in found["reason"]
    assert "my last words" in found["reason"]
    assert not processes_naming(file)


@pytest.mark.quick
def test_a_generator_is_not_reported_flat(project):
    assert "runs nothing" in project.leakbench("check", write(project, "yield"), code=3).stderr


def test_a_flood_on_stdout_stays_out_of_the_answer(project):
    result = project.leakbench("check", write(project, "print('x' * 9999)"), "--budget=3", "--json")
    assert json.loads(result.stdout)["verdict"] == "flat"
    assert "xxx" not in result.stderr


def test_forks_that_return_from_their_step_run_no_more(project):
    step = "if os.getpid() != state: open('strayed', 'w')\nif pid := os.fork(): os.waitpid(pid, 0)"
    file = write(project, step, "return os.getpid()")
    assert project.json("check", file, "--budget=3")["verdict"] == "flat"
    assert not (project.folder / "strayed").exists()
    assert not processes_naming(file)


def test_a_workload_imports_its_neighbour_under_any_path(project):
    file = write(
        project, "import voisin; state.append(b'x' * voisin.SIZE)", name="dé jà/fuite é.py"
    )
    file.with_name("voisin.py").write_text("SIZE = 10**6")
    assert project.json("check", file, "--max-memory=100MB", code=1)["verdict"] == "growing"


def test_only_the_users_own_workload_sees_their_variables(project, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "made-up")
    file = write(project, "raise ValueError(os.environ.get('SOME_TOKEN'))")
    as_case, _ = measure(
        Path(sys.executable),
        Workload(file, own=False),
        FixedSchedule(1),
        Limits(30, 10**9),
        Cache(),
    )
    assert "ValueError: None" in as_case.reason
    found = project.json("check", file, code=3, env=dict(os.environ))
    assert "ValueError: ***" in found["reason"]
