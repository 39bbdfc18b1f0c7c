"""Windows, macOS, Arm and a user without a name, as far as this machine can act them."""

import getpass
import os
import shutil
import subprocess
import sys
import threading

import pytest
from support import ROOT

from leakbench import files, host
from leakbench.errors import NoAnswer
from leakbench.measuring.runtimes.base import Launch
from leakbench.measuring.variables import workload_variables
from leakbench.measuring.workload import Workload
from leakbench.reporters.site import folder

pytestmark = pytest.mark.quick

CASE = "pandas-to-json-values"
WINDOWS = """
import asyncio, os, platform, shutil, signal, subprocess, sys, tempfile
import filelock  # which has its own way there
platform.system, platform.machine = lambda: "Windows", lambda: "AMD64"
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
for name in "sysconf confstr sched_getaffinity statvfs killpg fork chown".split():
    delattr(os, name)
for name in "SIGKILL SIGBUS SIGHUP SIGSTOP SIGCHLD SIGPIPE SIGALRM".split():
    delattr(signal, name)
"""


def acting(project, code):
    (project.folder / "sitecustomize.py").write_text(code)
    project.env["PYTHONPATH"] = str(project.folder)


@pytest.mark.slow("three commands in a new Python")
def test_results_are_read_and_published_on_windows(project):
    acting(project, WINDOWS)
    project.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for part in (f"cases/{CASE}", f"results/reference/traces/{CASE}"):
        for path in shutil.copytree(ROOT / part, project.folder / part).rglob("*.*"):
            if path.is_file():  # as git checks it out there
                path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "fixed in" in project.leakbench("show", CASE).stdout
    (project.folder / "r.txt").write_text("pandas==1.3.5\r\n", encoding="utf-16")
    assert CASE in project.leakbench("audit", "r.txt", code=1).stdout
    project.leakbench("publish", CASE)
    assert (project.folder / "html/cases" / CASE / "asv.html").is_file()


@pytest.mark.parametrize(
    "command",
    ["run toy", "check cases/toy/workload.py", "explain toy@2.8.0", "self-test", "cache"],
)
def test_measuring_refuses_windows_by_name(project, command):
    acting(project, WINDOWS)
    assert "this is Windows" in project.leakbench(*command.split(), code=3).stderr


@pytest.mark.parametrize(
    ("system", "machine", "kernel", "said"),
    [
        ("Darwin", "x86_64", None, r"this is macOS \(Darwin\).*docker/run"),
        ("Darwin", "arm64", None, r"this is macOS \(Darwin\) on Arm \(arm64\)"),
        ("Windows", "ARM64", None, "this is Windows on Arm"),
        ("Linux", "aarch64", None, r"this is Linux on Arm \(aarch64\)"),
        ("Linux", "x86_64", "aarch64", r"Arm \(aarch64\). Emulation"),
        ("Linux", "ppc64le", "ppc64le", "Linux on ppc64le"),
    ],
)
def test_the_system_and_the_processor_are_named(
    monkeypatch, tmp_path, system, machine, kernel, said
):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr(host, "_KERNELS_PROCESSOR", tmp_path / "arch")
    if kernel:
        (tmp_path / "arch").write_text(f"{kernel}\n")
    with pytest.raises(NoAnswer, match=said):
        host.require_supported()


def test_a_folder_is_locked_without_fcntl(monkeypatch, tmp_path):
    monkeypatch.setattr(files, "fcntl", None)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (site := tmp_path / "site").mkdir()
    order = []

    def second():
        with files.locked(site / "../site"):
            order.append("second")

    with files.locked(site):
        (other := threading.Thread(target=second)).start()
        other.join(0.3)
        order.append("first")
    other.join()
    assert order == ["first", "second"] and not os.listdir(site)


def test_a_site_that_finder_has_shown_is_still_ours(tmp_path):
    built, out = tmp_path / "built", tmp_path / "out"
    (built / "CI").mkdir(parents=True)
    folder.replace(out, built)
    (out / ".DS_Store").touch()
    (built / "CI").rename(built / "ci")
    folder.replace(out, built)
    assert set(os.listdir(out)) == {"ci", ".DS_Store", folder.MANIFEST}


@pytest.mark.parametrize("own", [False, True])
def test_a_user_without_an_entry_in_passwd_has_a_name(monkeypatch, tmp_path, own):
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "getuid", lambda: 987654)
    with pytest.raises((KeyError, OSError)):
        getpass.getuser()
    workload = Workload(tmp_path / "workload.py", own=own)
    env = workload_variables(Launch([]), workload, tmp_path)
    ask = "import getpass, os; os.getuid = lambda: 987654; print(getpass.getuser())"
    assert subprocess.check_output([sys.executable, "-c", ask], env=env) == b"leakbench\n"
    monkeypatch.setenv("USER", "someone")
    env = workload_variables(Launch([]), workload, tmp_path)
    assert env["USER"] == ("someone" if own else "leakbench")
