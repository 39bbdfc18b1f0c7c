"""The cache folder: finished builds, the downloads they link to, and its size."""

import math
import os
import shutil
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from leakbench.environments.manifest import MARKER, Manifest
from leakbench.errors import BuildError, LeakbenchError
from leakbench.files import locked
from leakbench.progress import SILENT, Progress

_LONGEST_PATH = 217  # of 255, with "/leakbench-builds/env-" and a digest
_DEPOT_SCRATCH = ("compiled", "logs", "registries", "scratchspaces")


class DamagedDownload(BuildError):
    """A build met one and dropped it, so a second try will fetch it anew."""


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
        self,
        key: str,
        build: Callable[[Path], None],
        progress: Progress = SILENT,
        *,
        depot: bool = False,
    ) -> Iterator[Path]:
        """The folder for `key`, which `build` fills unless it is there, finished and unchanged.

        Built in place, as a conda prefix cannot be moved; only the marker makes it usable.

        A `depot` has no links into the downloads, grows with use and takes long to make. So one
        without a manifest is adopted, and a changed one is left for the user to delete.
        """
        if fault := _path_fault(str(self.root)):
            raise BuildError(f"the cache's path {fault}; set LEAKBENCH_CACHE to another folder.")
        folder, users = self._builds / key, self._locks / f"{key}.users"
        manifest = Manifest(folder, _DEPOT_SCRATCH if depot else ())

        def waiting() -> None:
            progress.say("waiting for another run that builds the same environment")

        with self.in_use(), ExitStack() as using:
            with locked(self._locks / key, on_wait=waiting):
                if self.is_built(key):
                    if depot and not manifest.exists():
                        manifest.write()
                    if change := manifest.difference(may_grow=depot):
                        problem = f"the cached build {folder} cannot be trusted: {change}."
                        if depot:
                            raise BuildError(f"{problem} Delete that folder to have it rebuilt.")
                        _discard(folder, users, problem)
                        progress.say(f"discarded a cached build: {change}")
                if not self.is_built(key):
                    self.has_grown = True
                    _fill(folder, build, progress)
                    manifest.write()
                (folder / MARKER).touch()
                using.enter_context(locked(users, shared=True))
            yield folder

    def is_built(self, key: str) -> bool:
        return (self._builds / key / MARKER).exists()

    def builds(self) -> list[Path]:
        return sorted(marker.parent for marker in self._builds.glob(f"*/{MARKER}"))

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
                marker = folder / MARKER
                if (
                    not marker.exists()
                    or marker.stat().st_mtime <= time.time() - unused_days * 86400
                ):
                    _remove(folder)
            _remove(self._downloads)


def _path_fault(path: str) -> str | None:
    if separators := set(path) & set(":;"):
        return f"has a '{min(separators)}', which would split it in lists such as LD_LIBRARY_PATH"
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in path):
        return "has a control character, or is not UTF-8"
    if len(path.encode()) > _LONGEST_PATH:
        return f"is longer than the {_LONGEST_PATH} bytes that conda's libraries have room for"
    return None


def _fill(folder: Path, build: Callable[[Path], None], progress: Progress) -> None:
    for retries_left in (2, 1, 0):
        _remove(folder)
        folder.mkdir(parents=True)
        try:
            return build(folder)
        except BaseException as error:
            _remove(folder)
            if not (retries_left and isinstance(error, DamagedDownload)):
                raise
        progress.say("replacing a damaged download")


def _discard(folder: Path, users: Path, problem: str) -> None:
    def refuse() -> None:  # waiting could be for a hold of this very run
        raise BuildError(f"{problem} Another run is using it; run again once that has ended.")

    with locked(users, on_wait=refuse):
        # Version 0.1.0 takes no such lock, but its workloads show in /proc.
        inside = f"{folder.resolve()}/"
        for program in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.readlink(program / "exe").startswith(inside):
                    refuse()
        _remove(folder)


def _remove(folder: Path) -> None:
    # The marker goes first, so that a kill midway does not leave a gutted build looking whole.
    (folder / MARKER).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
