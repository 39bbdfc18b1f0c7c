"""Replaces an earlier dashboard, and nothing else. A site lists its own files in a manifest."""

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from leakbench.errors import LeakbenchError

MANIFEST = ".leakbench-site"


def check_replaceable(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise LeakbenchError(f"{out} is a file; give the dashboard a folder.")
    ours = _manifest(out)
    for name in _entries(out):
        if name not in ours or (out / name).is_symlink():
            raise LeakbenchError(
                f"{out} holds {name}, which is not part of an earlier dashboard. Nothing was"
                " changed; move that away, or publish to another folder."
            )


def replace(out: Path, built: Path) -> None:
    """The folder itself stays: it may be a mount, or the one that a server is running in."""
    check_replaceable(out)  # again, as building took time
    old, new = list(_entries(out)), list(_entries(built))
    out.mkdir(parents=True, exist_ok=True)
    # Both sites are listed for now, so that an interrupted run leaves a folder we may replace.
    _write_manifest(out, old + new)
    for name in reversed(old):
        if (out / name).is_dir():
            (out / name).rmdir()
        elif name != MANIFEST:
            (out / name).unlink()
    for name in new:
        if (built / name).is_dir():
            (out / name).mkdir()
        else:
            shutil.copyfile(built / name, out / name)
    _write_manifest(out, new)


def _entries(root: Path) -> Iterator[str]:
    """Each folder comes before what it holds. Links are not followed."""
    for parent, folders, files in os.walk(root):
        prefix = Path(parent).relative_to(root)
        yield from ((prefix / name).as_posix() for name in sorted(files + folders))


def _manifest(out: Path) -> set[str]:
    try:
        return {MANIFEST, *json.loads((out / MANIFEST).read_bytes())["entries"]}
    except (OSError, ValueError, TypeError, KeyError):
        return set()


def _write_manifest(out: Path, names: list[str]) -> None:
    (out / MANIFEST).write_text(json.dumps({"entries": sorted(set(names))}))
