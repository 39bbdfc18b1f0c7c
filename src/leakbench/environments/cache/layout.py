"""Where things lie in the cache, with uv's and rattler's folders, and how each is removed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from leakbench.catalog.lock import CondaPackage, Wheel
from leakbench.environments.cache.manifest import MARKER
from leakbench.files import listed

# Who may be using a part. A build has locks of its own. A package is an unpacked wheel or conda
# package; it and a listing are read only while uv or rattler runs. What is lasting, such as a git
# mirror, may be read at any time during a command. Records are small, and never evicted.
Kind = Literal["build", "package", "listing", "lasting", "record"]

_RECORDS = ("answers", "bisect", "index", "usage")


class Part(NamedTuple):
    """What is kept or evicted as a whole."""

    path: Path
    kind: Kind


class Layout:
    def __init__(self, root: Path) -> None:
        # Prefixed, so that pruning a LEAKBENCH_CACHE shared with other tools takes only ours.
        self.builds = root / "leakbench-builds"
        self.downloads = root / "leakbench-downloads"
        self.locks = root / "leakbench-locks"
        self.copies = root / "leakbench-copies"  # of contained runs, while they last
        self.usage = self.downloads / "usage"
        self._uv, self._conda = self.downloads / "uv", self.downloads / "conda"

    def parts(self) -> Iterator[Part]:
        """Between them, every file of the builds and the downloads."""
        yield from (Part(path, "build") for path in _within(self.builds))
        for tool in _within(self.downloads):
            if tool in (self._uv, self._conda):
                yield from (part for bucket in _within(tool) for part in _of_bucket(bucket))
            elif tool.name == "git":
                yield from (_part(path, "lasting") for path in _within(tool))
            else:
                yield _part(tool, "record" if tool.name in _RECORDS else "lasting")

    def unpacked(self, package: CondaPackage | Wheel) -> Path | None:
        """Its folder among the downloads, if it has been fetched."""
        if isinstance(package, CondaPackage):
            folder = self._conda / "packages" / f"{package.name}-{package.version}-{package.build}"
            return folder if folder.is_dir() else None
        for index in ("pypi", "index/*"):
            for note in self._uv.glob(f"wheels-v*/{index}/{package.name}/*.http"):
                with suppress(OSError):
                    noted, link = note.read_bytes(), note.with_suffix("")
                    if any(one.encode() in noted for one in package.sha256) and link.is_dir():
                        return self._uv.joinpath(*link.readlink().parts[-2:])
        return None

    def remove_downloads(self, paths: list[Path]) -> None:
        """So that its tool finds each download whole or not at all, even after a kill."""
        wheels = {path.name for path in paths if path.parent.name.startswith("archive-v")}
        for link in self._uv_links() if wheels else ():
            if link.readlink().name in wheels:
                for ending in (".http", ".rev", ""):  # uv's notes of where it is unpacked
                    Path(f"{link}{ending}").unlink(missing_ok=True)
        for path in paths:
            aside = path.with_name(f".evicted-{os.urandom(8).hex()}")
            with suppress(FileNotFoundError):
                path.rename(aside)
                shutil.rmtree(aside, ignore_errors=True)
            Path(f"{path}.lock").unlink(missing_ok=True)

    def _uv_links(self) -> Iterator[Path]:
        for bucket in (*self._uv.glob("wheels-v*"), *self._uv.glob("sdists-v*")):
            for folder, folders, _ in os.walk(bucket):
                yield from (path for name in folders if (path := Path(folder, name)).is_symlink())
                if "revision.http" in listed(os.path.dirname(folder)):  # beside a source's tree
                    folders.clear()


def remove_build(folder: Path) -> None:
    # The marker goes first, so that a kill midway does not leave a gutted build looking whole.
    (folder / MARKER).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)


def runs_from(folder: Path) -> bool:
    """Version 0.1.0 takes no lock on a build that it uses, but its workloads show in /proc."""
    inside = f"{folder.resolve()}/"
    for program in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.readlink(program / "exe").startswith(inside):
                return True
    return False


def _of_bucket(bucket: Path) -> list[Part]:
    if bucket.name == "packages" or bucket.name.startswith("archive-v"):
        # With a dot, it is being unpacked, or was when its run was killed.
        return [_part(p, "listing" if p.name[0] == "." else "package") for p in _within(bucket)]
    return [_part(bucket, "record" if bucket.name.startswith("wheels-v") else "listing")]


def _part(path: Path, kind: Kind) -> Part:
    return Part(path, kind if path.is_dir() else "record")


def _within(folder: Path) -> list[Path]:
    return [folder / name for name in listed(folder)]
