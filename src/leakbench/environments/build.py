"""From a lock to an installed prefix."""

import platform
from contextlib import AbstractContextManager
from pathlib import Path

from leakbench.catalog.lock import Lock, digest
from leakbench.environments import conda, pypi
from leakbench.environments.cache import Cache
from leakbench.errors import BuildError
from leakbench.progress import SILENT, Progress

PLATFORM = "linux-64"


def environment_key(lock: Lock) -> str:
    return f"env-{digest([lock.conda, lock.pypi])}"


def environment(
    lock: Lock, cache: Cache, progress: Progress = SILENT
) -> AbstractContextManager[Path]:
    """The prefix with the lock's conda packages and wheels. Raises BuildError."""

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

    return cache.built(environment_key(lock), build, progress)
