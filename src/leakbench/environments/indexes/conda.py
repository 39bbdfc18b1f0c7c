"""Interpreters and runtimes from conda-forge."""

import datetime
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from leakbench.catalog.conda_names import name_of
from leakbench.catalog.lock import CondaPackage
from leakbench.environments.cache import Cache
from leakbench.errors import Unanswered, Unresolvable
from leakbench.files import write_atomic
from leakbench.processes.supervised import ToolFailed, run_tool
from leakbench.progress import Progress

_QUOTE_FLAGS = """
for _name, _value in build_time_vars.items():
    if _name.endswith(("FLAGS", "SHARED", "CC", "CXX")) and isinstance(_value, str):
        build_time_vars[_name] = _value.replace({raw!a}, {quoted!a})
"""

UNRESOLVABLE = 3  # the exit status of the worker

_COMES_ANYWAY = re.compile(r"_|python|pypy|lib(gcc|stdcxx|gfortran)")


class CondaBuild(msgspec.Struct, frozen=True, order=True):
    name: str
    version: str
    build: str
    depends: list[str]
    date: datetime.date | None


def install(
    packages: Sequence[CondaPackage], prefix: Path, cache: Cache, progress: Progress
) -> None:
    order = {"packages": packages, "prefix": str(prefix)}
    _work("install", order, cache, progress, "installing conda packages")
    _quote_in_sysconfig(prefix)


def solve(
    specs: Sequence[str],
    prefer: Sequence[CondaPackage],
    cache: Cache,
    progress: Progress,
    as_of: datetime.date | None = None,
) -> list[CondaPackage]:
    """Packages that satisfy `specs`, keeping the builds in `prefer` wherever they fit."""
    order = {"specs": specs, "packages": prefer, "as_of": as_of}
    answer = _work("solve", order, cache, progress, f"resolving {', '.join(specs)}")
    return msgspec.json.decode(answer, type=list[CondaPackage])


def builds(names: Sequence[str], cache: Cache, progress: Progress) -> list[CondaBuild]:
    """All that the channel has of these packages."""
    order = {"specs": names, "packages": []}
    answer = _work("list", order, cache, progress, f"listing {', '.join(names)} on conda-forge")
    return msgspec.json.decode(answer, type=list[CondaBuild])


def libraries_of(
    package: str, day: datetime.date | None, cache: Cache, progress: Progress
) -> list[str]:
    """The native libraries that conda-forge's own build of a Python package had on that day."""
    dated = sorted((one.date, one) for one in builds([package], cache, progress) if one.date)
    known = [one for date, one in dated if date <= (day or date.max)] or [o for _, o in dated[:1]]
    # A release's plainest build: no MPI, no CUDA.
    same = [one for one in known if one.version == known[-1].version]
    depends = min(reversed(same), key=lambda one: len(one.depends)).depends if same else []
    specs = {name_of(spec): spec for spec in depends if not _COMES_ANYWAY.match(spec)}
    found = builds(list(specs), cache, progress) if specs else []
    pythons = {one.name for one in found if "python" in map(name_of, one.depends)}
    return [spec for name, spec in specs.items() if name not in pythons]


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
    with cache.downloading(), tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
        file = Path(folder, "order.json")
        file.write_bytes(msgspec.json.encode(order))
        worker = "leakbench.environments.indexes.conda_worker"
        argv = [sys.executable, "-m", worker, verb, str(file), str(cache.downloads("conda"))]
        try:
            run_tool(argv, os.environ, Path(folder), what=what, on_output=progress.detail)
        except ToolFailed as error:
            raise (Unresolvable if error.status == UNRESOLVABLE else Unanswered)(error) from None
        return file.read_bytes()
