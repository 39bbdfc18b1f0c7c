"""Where things lie in the cache, and how a folder of it is removed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from leakbench.environments.cache.manifest import MARKER
from leakbench.files import listed

# Who may be using a part. A build has locks of its own. A package is an unpacked wheel or conda
# package; it and a listing are read only while uv or rattler runs. What is lasting, such as a git
# mirror, may be read at any time during a command. Records are small, and never evicted.
Kind = Literal["build", "package", "listing", "lasting", "record"]

_RECORDS = ("answers", "bisect", "index", "usage")


class Layout:
    def __init__(self, root: Path) -> None:
        # Prefixed, so that pruning a LEAKBENCH_CACHE shared with other tools takes only ours.
        self.builds = root / "leakbench-builds"
        self.downloads = root / "leakbench-downloads"
        self.locks = root / "leakbench-locks"
        self.copies = root / "leakbench-copies"  # of contained runs, while they last
        self.usage = self.downloads / "usage"
        self.uv, self.conda = self.downloads / "uv", self.downloads / "conda"

    def parts(self) -> Iterator[tuple[Path, Kind]]:
        """Between them, every file. The builds come first, from the last to be evicted."""
        yield from ((path, "build") for path in sorted(_within(self.builds), key=_worth)[::-1])
        for tool in _within(self.downloads):
            if tool in (self.uv, self.conda):
                for bucket in _within(tool):
                    if bucket.name == "packages" or bucket.name.startswith("archive-v"):
                        yield from (_part(path, "package") for path in _within(bucket))
                    else:
                        yield _part(bucket, "listing")
            elif tool.name == "git":
                yield from (_part(path, "lasting") for path in _within(tool))
            else:
                yield _part(tool, "record" if tool.name in _RECORDS else "lasting")


def last_use(build: Path) -> float:
    """0 unless it is finished."""
    try:
        return (build / MARKER).stat().st_mtime
    except OSError:
        return 0


def is_depot(build: Path) -> bool:
    return bool(last_use(build)) and (build / "depot").is_dir()


def remove_build(folder: Path) -> None:
    # The marker goes first, so that a kill midway does not leave a gutted build looking whole.
    (folder / MARKER).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)


def remove_download(folder: Path) -> bool:
    """Whether it is gone. Its tool finds it whole or not at all, even after a kill."""
    aside = folder.with_name(f".evicted-{os.urandom(8).hex()}")
    with suppress(OSError):
        shutil.rmtree(folder.rename(aside), ignore_errors=True)
        Path(f"{folder}.lock").unlink(missing_ok=True)
    return not (folder.exists() or aside.exists())


def _worth(build: Path) -> tuple[bool, float]:
    return is_depot(build), last_use(build)


def _part(path: Path, kind: Kind) -> tuple[Path, Kind]:
    return path, kind if path.is_dir() else "record"


def _within(folder: Path) -> list[Path]:
    return [folder / name for name in listed(folder)]
