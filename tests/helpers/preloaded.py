"""Runs `leakbench` or `asv` in a fork of a Python that has done their imports.

The imports are most of what a short command costs. Each command still gets a process, a folder and
variables of its own, and goes from its installed script to an ordinary exit.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import runpy
import select
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

_PROGRAMS = [str(Path(sys.executable).with_name(name)) for name in ("leakbench", "asv")]
_PACKAGES = ("cli", "measuring", "reporters", "tasks")
# Python, the C library, rich and asv read these as they start.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "MALLOC_", "TZ")
_READ_AT_START += ("COLUMNS", "TERM", "FORCE_COLOR", "NO_COLOR")
_ENV = dict(os.environ)
_one_order = threading.Lock()


def run(argv, cwd, env, timeout=900):
    """As `subprocess.run` with captured text, which it is where a fork would not be the same."""
    argv = list(map(str, argv))
    if argv[0] not in _PROGRAMS or _read_at_start(env) != _read_at_start(_ENV):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(argv, cwd=cwd, env=env, timeout=timeout, **options)
    with (
        _one_order,
        tempfile.NamedTemporaryFile("r") as out,
        tempfile.NamedTemporaryFile("r") as err,
    ):
        order = [argv, cwd, env, out.name, err.name]
        _server().stdin.write(json.dumps(order, default=str).encode() + b"\n")
        pid = int(_server().stdout.readline())
        try:
            if not select.select([_server().stdout], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(argv, timeout)
        except BaseException:
            os.kill(pid, signal.SIGKILL)
            raise
        finally:
            code = int(_server().stdout.readline())
        return subprocess.CompletedProcess(argv, code, out.read(), err.read())


def _read_at_start(env):
    return {name: env[name] for name in env if name.startswith(_READ_AT_START) and env[name]}


@functools.cache
def _server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    server = subprocess.Popen([sys.executable, __file__], cwd="/", env=_ENV, **pipes)
    atexit.register(server.communicate)
    return server


def _serve():
    """Answers each order with a pid, and later with an exit code."""
    sys.path[0] = str(Path(sys.executable).parent)
    import asv.__main__  # noqa: F401

    import leakbench

    home = Path(leakbench.__file__).parent
    for file in sorted(file for name in _PACKAGES for file in (home / name).rglob("*.py")):
        name = ".".join(file.relative_to(home.parent).with_suffix("").parts)
        importlib.import_module(name.removesuffix(".__init__"))
    gc.freeze()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends with its input
    while line := sys.stdin.readline():
        if not (pid := os.fork()):
            return _become(*json.loads(line))
        os.write(1, b"%d\n" % pid)
        os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _become(argv, cwd, env, out, err):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number, path in enumerate((os.devnull, out, err)):
        os.dup2(opened := os.open(path, os.O_RDWR | os.O_APPEND), number)
        os.close(opened)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[:] = argv
    runpy.run_path(argv[0], run_name="__main__")


if __name__ == "__main__":
    _serve()
