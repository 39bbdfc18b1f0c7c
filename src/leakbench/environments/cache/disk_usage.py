"""What each part of the cache takes. A full cache has a million files, so it is remembered."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from leakbench.environments.cache.layout import Kind, Layout
from leakbench.environments.cache.manifest import MARKER
from leakbench.files import listed, write_atomic


class Part(NamedTuple):
    """What is kept or evicted as a whole."""

    path: Path
    kind: Kind
    used: float  # when last; 0 for a build that is not finished
    # A file that several parts link to counts for the last of them to be evicted. So this is what
    # evicting the part frees, once its turn has come.
    size: int
    shares: bool  # whether any of its files counts for another part


class _Files(msgspec.Struct):
    own: int = 0  # bytes that no other part can link to
    linked: dict[int, int] = {}  # the bytes of each other file, by its inode
    newest: float = 0
    stamp: tuple[int, int] = (0, 0)  # while this holds, the part need not be walked


def survey(layout: Layout) -> list[Part]:
    """Walks only what is new, unfinished or loose, and the builds that were used since."""
    parts, seen, notes = [], set[int](), layout.usage / "parts"
    stale = set(listed(notes))
    for path, kind in layout.parts():
        stale.discard(name := f"{path.parent.name}-{path.name}")
        files = _remembered(path, kind, notes / name)
        new = [size for inode, size in files.linked.items() if inode not in seen]
        seen.update(files.linked)
        size, shares = files.own + sum(new), len(new) < len(files.linked)
        parts.append(Part(path, kind, files.newest, size, shares))
    for name in stale:
        (notes / name).unlink(missing_ok=True)
    return parts


def measured(*folders: Path) -> int:
    """Bytes on disk, with nothing remembered."""
    walked = [_walked(folder / name) for folder in folders for name in listed(folder)]
    linked = {inode: size for files in walked for inode, size in files.linked.items()}
    return sum(files.own for files in walked) + sum(linked.values())


def _remembered(path: Path, kind: Kind, note: Path) -> _Files:
    if kind not in ("build", "package"):
        return _walked(path)
    try:  # a build's marker is touched after each use, and an unpacked package never changes
        status = (path / MARKER if kind == "build" else path).lstat()
    except OSError:
        return msgspec.structs.replace(_walked(path), newest=0)
    stamp = (status.st_ino, status.st_ctime_ns)
    with suppress(OSError, msgspec.DecodeError):
        if (files := msgspec.msgpack.decode(note.read_bytes(), type=_Files)).stamp == stamp:
            return files
    files = _walked(path, gains_links=kind == "package")
    files.stamp, files.newest = stamp, status.st_mtime
    with suppress(OSError):  # a full disk is when evicting matters most
        write_atomic(note, msgspec.msgpack.encode(files))
    return files


def _walked(path: Path, gains_links: bool = False) -> _Files:
    files = _Files()
    for status, is_folder in _statuses(path):
        files.newest = max(files.newest, status.st_mtime)
        if not is_folder and (status.st_nlink > 1 or gains_links):
            files.linked[status.st_ino] = status.st_blocks * 512
        else:
            files.own += status.st_blocks * 512
    return files


def _statuses(path: Path) -> Iterator[tuple[os.stat_result, bool]]:
    """Of it and all below it, with whether it is a folder. Other runs may be changing it."""
    with suppress(OSError):
        yield path.lstat(), path.is_dir()
    pending: list[str | Path] = [path]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    if is_folder := entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    yield entry.stat(follow_symlinks=False), is_folder
