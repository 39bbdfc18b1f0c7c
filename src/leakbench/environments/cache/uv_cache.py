"""uv's own cache. We read it, and only uv changes it."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from uv import find_uv_bin

from leakbench.catalog.lock import Wheel
from leakbench.errors import BuildError


def has(folder: Path, wheel: Wheel) -> bool:
    for index in ("pypi", "index/*"):
        for note in folder.glob(f"wheels-v*/{index}/{wheel.name}/*.http"):
            with suppress(OSError):
                noted, link = note.read_bytes(), note.with_suffix("")
                if any(one.encode() in noted for one in wheel.sha256) and link.is_dir():
                    return True
    return False


def drop(folder: Path, paths: Collection[Path]) -> None:
    """Has uv remove these, which takes more with them. Builds keep the files that they link to.

    `clean NAME` takes every version of a package, `prune` what a killed uv left, and `clean` all.
    """
    infos = [info for path in paths for info in path.glob("*.dist-info")]
    if names := {info.stem.rpartition("-")[0] for info in infos}:
        _run(folder, "clean", "--", *names)
    for verb in ("prune", "clean"):
        if any(path.exists() for path in paths):
            _run(folder, verb)


def _run(folder: Path, *arguments: str) -> None:
    from leakbench.processes.supervised import run_tool  # `show` and `audit` load this module too

    argv = [find_uv_bin(), "--no-config", "cache", *arguments]
    with suppress(BuildError):  # what stays is seen by the next survey, or the next check
        run_tool(argv, {"UV_CACHE_DIR": str(folder)}, folder.parent, what="cleaning uv's cache")
