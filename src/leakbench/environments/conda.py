"""Interpreters and runtimes from conda-forge."""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from leakbench.catalog.lock import CondaPackage
from leakbench.environments.cache import Cache
from leakbench.processes.supervised import run_tool
from leakbench.progress import Progress


def install(
    packages: Sequence[CondaPackage], prefix: Path, cache: Cache, progress: Progress
) -> None:
    order = {"packages": packages, "prefix": str(prefix)}
    _work("install", order, cache, progress, "installing conda packages")


def solve(
    specs: Sequence[str], prefer: Sequence[CondaPackage], cache: Cache, progress: Progress
) -> list[CondaPackage]:
    """Packages that satisfy `specs`, keeping the builds in `prefer` wherever they fit."""
    order = {"specs": specs, "packages": prefer}
    answer = _work("solve", order, cache, progress, f"resolving {', '.join(specs)}")
    return msgspec.json.decode(answer, type=list[CondaPackage])


def _work(verb: str, order: object, cache: Cache, progress: Progress, what: str) -> bytes:
    with cache.in_use(), tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
        file = Path(folder, "order.json")
        file.write_bytes(msgspec.json.encode(order))
        worker = "leakbench.environments.conda_worker"
        argv = [sys.executable, "-m", worker, verb, str(file), str(cache.downloads("conda"))]
        run_tool(argv, os.environ, Path(folder), what=what, on_output=progress.detail)
        return file.read_bytes()
