"""The unpacked wheels in uv's cache. uv checks a wheel as it downloads it, and never again."""

import base64
import csv
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from leakbench.environments.cache import Cache, DamagedDownload, eviction
from leakbench.environments.cache.manifest import sha256, walk
from leakbench.errors import BuildError
from leakbench.progress import Progress


def forget_what_is_gone(cache: Cache, progress: Progress) -> None:
    """For a wheel that came from a file, uv follows its note to a folder that a killed
    `uv cache clean` may have removed."""
    notes = cache.layout.uv.glob("wheels-v*/url/*/*/*.rev")
    if gone := [n for n in notes if (link := n.with_suffix("")).is_symlink() and not link.exists()]:
        eviction.drop_downloads(cache.layout, gone, progress)


@contextmanager
def verified(cache: Cache, target: Path, progress: Progress) -> Iterator[None]:
    """Checks the older downloads that uv uses within the block, to fill `target` or to build it.

    A damaged one is dropped, so that uv fetches it again, and DamagedDownload is raised.
    """
    damaged: list[Path] = []
    with cache.downloading(), _finding(damaged, cache.layout.uv, target):
        yield
    if damaged:
        eviction.drop_downloads(cache.layout, [path.parent for path in damaged], progress)
        raise DamagedDownload(f"the download of {damaged[0].stem} was damaged; run again.")


@contextmanager
def _finding(damaged: list[Path], uv_cache: Path, target: Path) -> Iterator[None]:
    """A failure of the block is raised only where no damage explains it."""
    before = {
        info: _status(info)
        for wheel in uv_cache.glob("archive-v*/*")
        for info in list(wheel.glob("*.dist-info")) or [wheel / "unnamed.dist-info"]
    }
    failure = None
    try:
        yield
    except BuildError as error:
        failure = error
    places = ("*.dist-info", "lib/*/site-packages/*.dist-info")
    installed = {info.name: _status(info) for place in places for info in target.glob(place)}
    unpacked = {info.name for info in [*before, *uv_cache.glob("archive-v*/*/*.dist-info")]}
    if installed and not failure and unpacked.isdisjoint(installed):
        raise BuildError("this uv keeps its downloads where they cannot be checked; use uv 0.13.")
    blamed = set(re.findall(r"\w+-[\w.!+]+", str(failure or "")))

    def was_used(info: Path, then: os.stat_result | None) -> bool:
        if then is None or info.stem in blamed:
            return True
        if installed:
            twin = installed.get(info.name)
            return twin is not None and (twin.st_ino == then.st_ino or twin.st_nlink == 1)
        # A build's tools are gone by now, but linking them has moved their ctime.
        return (now := _status(info)) is None or now.st_ctime_ns != then.st_ctime_ns

    damaged += [
        info for info, then in before.items() if was_used(info, then) and not _is_intact(info)
    ]
    if failure and not damaged:
        raise failure


def _status(info: Path) -> os.stat_result | None:
    """Of a file that every wheel has, and that uv links."""
    try:
        return (info / "WHEEL").stat()
    except OSError:
        return None


def _is_intact(info: Path) -> bool:
    """It has the files that its RECORD lists, with their hashes, and no others."""
    wheel, unhashed = info.parent, {f"{info.name}/RECORD{end}" for end in ("", ".jws", ".p7s")}
    try:
        with (info / "RECORD").open(encoding="utf-8", newline="") as lines:
            listed = {row[0]: row[1].rstrip("=") for row in csv.reader(lines) if row}
        found = {name for name, status in walk(wheel) if not stat.S_ISDIR(status.st_mode)}
        return found - unhashed == {
            name for name in listed.keys() - unhashed if not name.endswith("/")
        } and all(listed[name] == _record_hash(wheel / name) for name in found - unhashed)
    except (OSError, ValueError, IndexError, csv.Error):
        return False


def _record_hash(path: Path) -> str:
    return "sha256=" + base64.urlsafe_b64encode(sha256(path)).decode().rstrip("=")
