"""What a finished build holds, so that a later change to it is seen."""

import hashlib
import os
import stat
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec

from leakbench.files import write_atomic

# A build is usable once it has this file. Its time is that of the build's last use.
MARKER = ".leakbench-complete"


class _File(msgspec.Struct, array_like=True):
    stamp: str  # while this holds, the content need not be read
    content: str


class Manifest:
    """`scratch` names the folders, at any depth, that a runtime fills as it goes."""

    def __init__(self, folder: Path, scratch: Collection[str] = ()) -> None:
        self._folder = folder
        self._skipped = {MARKER, "__pycache__", *scratch}

    def write(self) -> None:
        self._save(
            {
                name: _File(_stamp(status), self._content(name, status))
                for name, status in walk(self._folder, self._skipped)
            }
        )

    def difference(self, *, may_grow: bool = False) -> str | None:
        """The first way in which the folder is not as it was recorded; None if there is none."""
        if (recorded := self._load()) is None:
            return "it has no record of its files"
        missing, restamped = set(recorded), False
        for name, status in walk(self._folder, self._skipped):
            if (file := recorded.get(name)) is None:
                if may_grow:
                    continue
                return f"{name} was added"
            missing.remove(name)
            # A new hard link moves the stamp too, so only the content can convict.
            if file.stamp != (stamp := _stamp(status)):
                if file.content != self._content(name, status):
                    return f"{name} has changed"
                file.stamp, restamped = stamp, True
        if missing:
            return f"{min(missing)} is missing"
        if restamped:
            self._save(recorded)
        return None

    def _content(self, name: str, status: os.stat_result) -> str:
        if stat.S_ISREG(status.st_mode):
            return f"{status.st_mode & 0o500:o} {sha256(self._folder / name).hex()}"
        return f"-> {os.readlink(self._folder / name)}" if stat.S_ISLNK(status.st_mode) else ""

    def _load(self) -> dict[str, _File] | None:
        try:
            data = (self._folder / MARKER).read_bytes()
            files = msgspec.msgpack.decode(data, type=list[tuple[bytes, _File]])
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        return {os.fsdecode(name): file for name, file in files}

    def _save(self, files: dict[str, _File]) -> None:
        # As bytes, because a file's name need not be UTF-8.
        entries = [(os.fsencode(name), file) for name, file in files.items()]
        write_atomic(self._folder / MARKER, msgspec.msgpack.encode(entries))


def walk(
    folder: str | Path, skipped: Collection[str] = (), within: str = ""
) -> Iterator[tuple[str, os.stat_result]]:
    """Every file, link and folder below `folder`, by relative name. An empty folder can be
    imported, so folders count."""
    for entry in list(os.scandir(folder)):
        if entry.name not in skipped:
            yield within + entry.name, entry.stat(follow_symlinks=False)
            if entry.is_dir(follow_symlinks=False):
                yield from walk(entry.path, skipped, f"{within}{entry.name}/")


def sha256(path: Path) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def _stamp(status: os.stat_result) -> str:
    if stat.S_ISDIR(status.st_mode):
        return "folder"
    # With ctime, which no program can set back.
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
