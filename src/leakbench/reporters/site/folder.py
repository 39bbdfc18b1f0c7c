"""Replaces an earlier dashboard, and nothing else. A site lists its own files in a manifest."""

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from leakbench.errors import LeakbenchError
from leakbench.files import locked

MANIFEST = ".leakbench-site"
_STAGE = ".leakbench-staging"
_FILE_MANAGERS = (".DS_Store", "Thumbs.db")  # left by looking at a folder, on macOS and Windows


def check_replaceable(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise LeakbenchError(f"{out} is a file; give the dashboard a folder.")
    if out.exists():
        with locked(out, shared=True):
            _refuse_others(out)


def replace(out: Path, built: Path) -> None:
    """The folder itself stays: it may be a mount, or the one that a server is running in.

    All that takes space is written before the old site is touched; the rest is renaming.
    """
    out.mkdir(parents=True, exist_ok=True)
    stage = out / _STAGE
    with locked(out):
        old, new = list(_entries(out)), list(_entries(built))
        _refuse_others(out)  # again, as building took time
        shutil.rmtree(stage, ignore_errors=True)
        try:
            _stage(stage, built, old, new)
            (stage / "both").replace(out / MANIFEST)
            gone, spelt = set(old) - {*new, MANIFEST}, set(map(str.casefold, new))
            # Where the disk ignores case, deleting these later would delete their successors.
            respelt = {name for name in gone if name.casefold() in spelt}
            for name in respelt:
                _delete(out / name)
            _move_over(stage / "site", out)
            for name in gone - respelt:
                _delete(out / name)
            (stage / "new").replace(out / MANIFEST)
        except OSError as error:
            cause = error.strerror or error
            raise LeakbenchError(f"cannot write the dashboard to {out}: {cause}.") from error
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def _stage(stage: Path, built: Path, old: list[str], new: list[str]) -> None:
    (stage / "site").mkdir(parents=True)
    for name in new:
        if (built / name).is_dir():
            (stage / "site" / name).mkdir()
        else:
            shutil.copyfile(built / name, stage / "site" / name)
    # Both sites are listed meanwhile, so that a killed run leaves a folder that we may replace.
    for file, names in (("both", old + new), ("new", new)):
        (stage / file).write_text(json.dumps({"entries": sorted(set(names))}))


def _move_over(source: Path, target: Path) -> None:
    """Folders go first, so that no page arrives before those that it leads to."""
    for path in sorted(source.iterdir(), key=Path.is_file):
        there = target / path.name
        if path.is_dir() and there.is_dir():
            _move_over(path, there)
            continue
        if path.is_dir() or there.is_dir():
            _delete(there)
        path.replace(there)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


def _refuse_others(out: Path) -> None:
    ours = _manifest(out)
    for name in _entries(out):
        if (name not in ours and name != MANIFEST) or (out / name).is_symlink():
            raise LeakbenchError(
                f"{out} holds {name}, which is not part of an earlier dashboard. Nothing was"
                " changed; move that away, or publish to another folder."
            )


def _entries(root: Path) -> Iterator[str]:
    """Each folder comes before what it holds. Links are not followed."""
    for parent, folders, files in os.walk(root):
        prefix = Path(parent).relative_to(root)
        if prefix == Path() and _STAGE in folders and not (root / _STAGE).is_symlink():
            folders.remove(_STAGE)
        files = [name for name in files if name not in _FILE_MANAGERS]
        yield from ((prefix / name).as_posix() for name in sorted(files + folders))


def _manifest(out: Path) -> set[str]:
    try:
        text = (out / MANIFEST).read_text()
        return set(json.loads(text)["entries"])
    except (OSError, ValueError, TypeError, KeyError):
        return set()
