"""Pins that cannot be built, crash, pass a cap or get killed."""

import os
import re
import signal

import pytest
from support import processes_naming, wait_for

ONE = ("run", "toy@2.8.0", "--variant", "reported")
AFTER_500 = "state.append(0)\n    if len(state) > 500: "


@pytest.mark.parametrize(
    ("step", "top", "status", "reason"),
    [
        ("raise KeyError('planted')", "", "crashed", "KeyError: 'planted'"),
        ("print('last words'); os._exit(0)", "", "crashed", "code 0\nlast words"),
        ("ctypes.string_at(0)", "", "crashed", "Segmentation fault"),
        ("time.sleep(600)", "budget = 1\n", "capped", "budget of 1 s"),
        ("state.append(b'x' * 10**6)", 'max_memory = "200MB"\n', "capped", "cap of 200 MB"),
    ],
)
def test_a_failure_is_stored_with_its_reason_and_partial_trace(project, step, top, status, reason):
    project.plant(AFTER_500 + step, top=top)
    [row] = project.json(*ONE, code=3)["measurements"]
    assert (row["status"], row["reproduced"]) == (status, None)
    assert reason in row["reason"]
    assert row["verdict"] not in ("flat", "plateau")
    trace = (project.results / "tester/traces/toy/2.8.0/reported.failed.jsonl").read_text()
    assert len(trace.splitlines()) > 4
    assert str(project.folder) not in trace
    assert project.json("show", "toy")["cases"][0]["measurements"][0]["status"] == status


@pytest.mark.parametrize("package", ["six", "tzdata"], ids=["wheel", "conda"])
def test_a_wrong_hash_is_unbuildable_and_never_reads_as_fixed(project, package):
    lock = project.case / "locks/2.8.0.toml"
    lock.write_text(
        re.sub(rf'("{package}".*")[0-9a-f]{{64}}', rf"\g<1>{'0' * 64}", lock.read_text())
    )
    rows = project.json("run", "toy@2.8.0", "toy@2.7.5", "--variant", "reported")["measurements"]
    assert [row["status"] for row in rows] == ["unbuildable", "ok"]
    assert re.search("hash|sha256", rows[0]["reason"], re.IGNORECASE)
    assert project.json("show", "toy")["cases"][0]["affected"] == [
        {"introduced": None, "fixed": None}
    ]


def test_the_peak_covers_child_processes(project):
    hold = "import time; x = b'x' * 80_000_000; print(flush=True); time.sleep(60)"
    start = f"subprocess.Popen([sys.executable, '-c', {hold!r}], stdout=-1).stdout.readline()"
    project.plant("pass", setup=f"{start}; {start}")
    [row] = project.json(*ONE)["measurements"]
    assert 160e6 < row["peak_bytes"] < 230e6


def test_a_case_sees_none_of_the_users_variables(project):
    project.plant("raise SystemExit(str(dict(os.environ)))")
    [row] = project.json(*ONE, code=3, env={"API_TOKEN": "hunter2"})["measurements"]
    assert "PYTHONMALLOC" in row["reason"]
    assert "hunter2" not in row["reason"]


@pytest.mark.parametrize(
    "command",
    [("leakbench", "run", "toy"), ("leakbench", "run", "toy", "-j2"), ("asv", "run")],
    ids=["leakbench", "jobs", "asv"],
)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_no_process_is_left_behind(project, command, number):
    mark = f"{project.folder}-daemon"
    daemon = f"[sys.executable, '-c', 'import time; time.sleep(600)', {mark!r}]"
    project.plant("time.sleep(600)", setup=f"subprocess.Popen({daemon}, start_new_session=True)")
    process = project.start(*command, start_new_session=True)
    wait_for(lambda: processes_naming(mark))
    os.killpg(process.pid, number)
    output = "".join(process.communicate(timeout=60))
    wait_for(lambda: not processes_naming(project.folder), seconds=30)
    assert process.returncode == (130 if number == signal.SIGINT else -number)
    assert "Traceback" not in output
    assert project.json("show", "toy")["cases"][0]["measurements"] == []
