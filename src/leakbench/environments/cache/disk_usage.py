"""What each part of the cache takes. A full cache has a million files, so it is remembered."""

import math
import os
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import msgspec

from leakbench.environments.cache.layout import Layout, Part
from leakbench.environments.cache.manifest import MARKER
from leakbench.files import listed, write_atomic

_BLOCK = 512


@dataclass(frozen=True, eq=False)
class Usage:
    part: Part
    used: float  # when last
    own: int  # bytes that no other part can link to
    # The other files, which count once however many parts have them.
    inodes: "array[int]"
    sizes: "array[int]"


class _Remembered(msgspec.Struct, array_like=True):
    stamp: tuple[int, int]
    own: int
    inodes: bytes
    sizes: bytes


def survey(layout: Layout) -> list[Usage]:
    """Walks only what is new, unfinished or loose, and the builds that were used since."""
    notes = layout.usage / "parts"
    parts = {f"{part.path.parent.name}-{part.path.name}": part for part in layout.parts()}
    for name in set(listed(notes)) - parts.keys():
        (notes / name).unlink(missing_ok=True)
    return [_usage(part, notes / name) for name, part in parts.items()]


def total(usages: Iterable[Usage]) -> int:
    own, linked = 0, dict[int, int]()
    for usage in usages:
        own += usage.own
        linked.update(zip(usage.inodes, usage.sizes, strict=True))
    return own + sum(linked.values())


def measured(*folders: Path, enough: float = math.inf) -> int:
    """Bytes on disk, with nothing remembered; it stops once they are over `enough`."""
    size, seen = 0, set[int]()
    for status, _ in chain.from_iterable(map(_statuses, folders)):
        if status.st_ino not in seen:
            seen.add(status.st_ino)
            if (size := size + status.st_blocks * _BLOCK) > enough:
                break
    return size


def last_use(build: Path) -> float | None:
    """None unless it is finished."""
    status = _status(build / MARKER)
    return status and status.st_mtime


def _usage(part: Part, note: Path) -> Usage:
    # A build's marker is touched after each use, and an unpacked package never changes.
    witness = {"build": part.path / MARKER, "package": part.path}.get(part.kind)
    if not witness or not (status := _status(witness)):
        return _walked(part)
    stamp = (status.st_ino, status.st_ctime_ns)
    with suppress(OSError, ValueError, msgspec.DecodeError):
        known = msgspec.msgpack.decode(note.read_bytes(), type=_Remembered)
        if known.stamp == stamp and len(known.inodes) == len(known.sizes):
            inodes, sizes = array("Q", known.inodes), array("Q", known.sizes)
            return Usage(part, status.st_mtime, known.own, inodes, sizes)
    found = _walked(part, status.st_mtime)
    known = _Remembered(stamp, found.own, found.inodes.tobytes(), found.sizes.tobytes())
    with suppress(OSError):  # a full disk is when evicting matters most
        write_atomic(note, msgspec.msgpack.encode(known))
    return found


def _walked(part: Part, used: float | None = None) -> Usage:
    top = _status(part.path)
    own, newest = (top.st_blocks * _BLOCK, top.st_mtime) if top else (0, 0)
    inodes, sizes = array("Q"), array("Q")
    for status, is_folder in _statuses(part.path):
        newest = max(newest, status.st_mtime)
        # A package's files gain their links later.
        if not is_folder and (status.st_nlink > 1 or part.kind == "package"):
            inodes.append(status.st_ino)
            sizes.append(status.st_blocks * _BLOCK)
        else:
            own += status.st_blocks * _BLOCK
    return Usage(part, newest if used is None else used, own, inodes, sizes)


def _statuses(folder: Path) -> Iterator[tuple[os.stat_result, bool]]:
    """Of all below it, with whether it is a folder. Other runs may be changing it."""
    pending: list[str | Path] = [folder]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                try:
                    status = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                if is_folder := entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                yield status, is_folder


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.lstat()
    except OSError:
        return None
