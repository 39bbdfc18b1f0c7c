"""The cache folder: finished builds, the downloads they link to, and its size."""

import math
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from leakbench.errors import LeakbenchError
from leakbench.files import locked
from leakbench.progress import SILENT, Progress

_COMPLETE = ".leakbench-complete"


class Cache:
    def __init__(self, root: Path | None = None) -> None:
        chosen = (
            root or os.environ.get("LEAKBENCH_CACHE") or platformdirs.user_cache_path("leakbench")
        )
        self.root = Path(chosen).expanduser().absolute()
        # Prefixed, so that pruning a LEAKBENCH_CACHE shared with other tools takes only ours.
        self._builds = self.root / "leakbench-builds"
        self._downloads = self.root / "leakbench-downloads"
        self._locks = self.root / "leakbench-locks"
        self.has_grown = False

    def downloads(self, tool: str) -> Path:
        return self._downloads / tool

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps `prune` away."""
        with locked(self._locks / "all", shared=True):
            yield

    @contextmanager
    def built(
        self, key: str, build: Callable[[Path], None], progress: Progress = SILENT
    ) -> Iterator[Path]:
        """The folder for `key`, which `build` fills unless it has done so to the end before.

        Built in place, as a conda prefix cannot be moved; only the marker makes it usable.
        """
        folder = self._builds / key
        marker = folder / _COMPLETE

        def waiting() -> None:
            progress.say("waiting for another run that builds the same environment")

        with self.in_use():
            with locked(self._locks / key, on_wait=waiting):
                if not marker.exists():
                    _remove(folder)
                    folder.mkdir(parents=True)
                    self.has_grown = True
                    try:
                        build(folder)
                    except BaseException:
                        _remove(folder)
                        raise
                marker.touch()
            yield folder

    def is_built(self, key: str) -> bool:
        return (self._builds / key / _COMPLETE).exists()

    def builds(self) -> list[Path]:
        return sorted(marker.parent for marker in self._builds.glob(f"*/{_COMPLETE}"))

    def size(self, seconds: float = math.inf) -> int:
        """Bytes on disk. Builds are hard links into the downloads, so a file counts once.

        Raises TimeoutError after `seconds`: a full cache has a million files.
        """
        deadline = time.monotonic() + seconds
        seen: set[int] = set()
        total = 0
        pending: list[str | Path] = [self._builds, self._downloads]
        while pending:
            if time.monotonic() > deadline:
                raise TimeoutError
            try:
                for entry in os.scandir(pending.pop()):
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    elif entry.inode() not in seen:
                        seen.add(entry.inode())
                        total += entry.stat(follow_symlinks=False).st_blocks * 512
            except OSError:
                continue
        return total

    def prune(self, unused_days: float = 0) -> None:
        """Delete all downloads, half-built folders, and builds not used for `unused_days`."""

        def refuse() -> None:
            raise LeakbenchError(
                "the cache is in use by another run; prune it once that has ended."
            )

        with locked(self._locks / "all", on_wait=refuse):
            for folder in self._builds.glob("*"):
                marker = folder / _COMPLETE
                if (
                    not marker.exists()
                    or marker.stat().st_mtime <= time.time() - unused_days * 86400
                ):
                    _remove(folder)
            _remove(self._downloads)


def _remove(folder: Path) -> None:
    # The marker goes first, so that a kill midway does not leave a gutted build looking whole.
    (folder / _COMPLETE).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
