"""Interpreters and runtimes from conda-forge."""

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from leakbench.catalog.lock import CondaPackage
from leakbench.environments.cache import Cache
from leakbench.files import write_atomic
from leakbench.processes.supervised import run_tool
from leakbench.progress import Progress

_QUOTE_FLAGS = """
for _name, _value in build_time_vars.items():
    if _name.endswith(("FLAGS", "SHARED", "CC", "CXX")) and isinstance(_value, str):
        build_time_vars[_name] = _value.replace({raw!a}, {quoted!a})
"""


def install(
    packages: Sequence[CondaPackage], prefix: Path, cache: Cache, progress: Progress
) -> None:
    order = {"packages": packages, "prefix": str(prefix)}
    _work("install", order, cache, progress, "installing conda packages")
    _quote_in_sysconfig(prefix)


def solve(
    specs: Sequence[str], prefer: Sequence[CondaPackage], cache: Cache, progress: Progress
) -> list[CondaPackage]:
    """Packages that satisfy `specs`, keeping the builds in `prefer` wherever they fit."""
    order = {"specs": specs, "packages": prefer}
    answer = _work("solve", order, cache, progress, f"resolving {', '.join(specs)}")
    return msgspec.json.decode(answer, type=list[CondaPackage])


def _quote_in_sysconfig(prefix: Path) -> None:
    """rattler pastes the prefix into Python's strings, and its compiler flags, as it is."""
    raw = str(prefix)
    if (quoted := shlex.quote(raw)) == raw:
        return
    escaped = re.sub(r"""['"\\]""", lambda found: f"\\x{ord(found[0]):x}", raw)
    for file in {path.resolve() for path in prefix.glob("lib/python3.*/_sysconfigdata*.py")}:
        text = file.read_text(encoding="utf-8").replace(raw, escaped)
        write_atomic(file, (text + _QUOTE_FLAGS.format(raw=raw, quoted=quoted)).encode())


def _work(verb: str, order: object, cache: Cache, progress: Progress, what: str) -> bytes:
    with cache.in_use(), tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
        file = Path(folder, "order.json")
        file.write_bytes(msgspec.json.encode(order))
        worker = "leakbench.environments.conda_worker"
        argv = [sys.executable, "-m", worker, verb, str(file), str(cache.downloads("conda"))]
        run_tool(argv, os.environ, Path(folder), what=what, on_output=progress.detail)
        return file.read_bytes()
