"""From a lock to an installed prefix."""

import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from leakbench.catalog.lock import CommitLock, Lock, digest
from leakbench.environments import bytecode, conda, pypi, source
from leakbench.environments.cache import Cache
from leakbench.errors import BuildError
from leakbench.progress import SILENT, Progress

PLATFORM = "linux-64"


def environment_key(lock: Lock) -> str:
    if isinstance(lock, CommitLock):
        return f"commit-{lock.digest()}"
    return _locked_key(lock)


def _locked_key(lock: Lock) -> str:
    return f"env-{digest([lock.conda, lock.pypi])}"


def environment(
    lock: Lock, cache: Cache, progress: Progress = SILENT
) -> AbstractContextManager[Path]:
    """The prefix with the lock's conda packages and wheels. Raises BuildError."""
    if isinstance(lock, CommitLock):
        return _with_commit(lock, cache, progress)
    return _locked(lock, cache, progress)


@contextmanager
def _with_commit(lock: CommitLock, cache: Cache, progress: Progress) -> Iterator[Path]:
    """A thin layer over the dependencies, which all commits share."""
    with _locked(lock, cache, progress) as base:

        def build(prefix: Path) -> None:
            source.install(lock, base, prefix, cache, progress)
            bytecode.compile_sources(prefix)

        with cache.built(environment_key(lock), build, progress) as prefix:
            yield prefix


def _locked(lock: Lock, cache: Cache, progress: Progress) -> AbstractContextManager[Path]:
    def build(prefix: Path) -> None:
        if lock.platform != PLATFORM or platform.machine() != "x86_64":
            raise BuildError(
                f"the lock is for {lock.platform} and this machine is {platform.machine()};"
                " use the container (docs/docker.md)."
            )
        progress.say(f"building: {len(lock.conda)} conda packages, {len(lock.pypi)} wheels")
        conda.install(lock.conda, prefix, cache, progress)
        if lock.pypi:
            pypi.install(lock.pypi, prefix, cache, progress)
        bytecode.compile_sources(prefix)

    return cache.built(_locked_key(lock), build, progress)
