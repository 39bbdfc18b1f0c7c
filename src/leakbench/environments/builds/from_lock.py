"""From a lock to an installed prefix."""

import platform
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from msgspec.structs import replace

from leakbench.catalog.commits import Commit
from leakbench.catalog.lock import CommitLock, Lock, digest
from leakbench.environments.builds import bytecode
from leakbench.environments.builds.source import archives, commit_wheels
from leakbench.environments.builds.source.git import Repository
from leakbench.environments.builds.source.wheel_build import Built
from leakbench.environments.cache import Cache
from leakbench.environments.cache.manifest import sha256
from leakbench.environments.indexes import conda, download_sizes, pypi
from leakbench.errors import BuildError
from leakbench.progress import SILENT, Progress

PLATFORM = "linux-64"


def environment_key(lock: Lock) -> str:
    """Of its conda packages and wheels. What is built from source goes in a layer over them."""
    return f"env-{digest([lock.conda, lock.pypi])}"


def environment(
    lock: Lock, cache: Cache, progress: Progress = SILENT
) -> AbstractContextManager[Path]:
    """The prefix with the lock's packages. Raises BuildError."""
    if isinstance(lock, CommitLock) or lock.sources:
        return _with_builds(lock, cache, progress)
    return _locked(lock, cache, progress)


@contextmanager
def commit_build(lock: CommitLock, cache: Cache, progress: Progress) -> Iterator[Built]:
    """Raises BuildError."""
    assert lock.released
    commit = Commit(lock.commit, lock.released, "")
    repository = Repository(lock.repo, cache, progress)
    with (
        _locked(lock, cache, progress) as base,
        commit_wheels.built(
            repository,
            commit,
            lock.build,
            base / "bin/python",
            cache,
            progress,
            lock.package,
            lock.versions(),
        ) as built,
    ):
        yield built


@contextmanager
def _with_builds(lock: Lock, cache: Cache, progress: Progress) -> Iterator[Path]:
    """A thin layer over the wheels and conda packages, which all commits share."""
    with ExitStack() as stack:
        base, builds = stack.enter_context(_locked(lock, cache, progress)), []
        for one in lock.sources:
            # By the interpreter alone, so that pins with other wheels share the build.
            bare = stack.enter_context(_locked(replace(lock, pypi=[]), cache, progress))
            built = archives.locked_build(one, bare / "bin/python", cache, progress)
            builds.append(stack.enter_context(built))
        if isinstance(lock, CommitLock):
            builds.append(stack.enter_context(commit_build(lock, cache, progress)))

        def build(prefix: Path) -> None:
            _add_layer([built.wheel for built in builds], base, prefix, cache, progress)
            bytecode.compile_sources(prefix)

        # With the wheels: the same lock may be built again from other inputs.
        wheels = [(sha256(built.wheel).hex(), built.tools) for built in builds]
        key = f"layer-{digest([lock.digest(), wheels])}"
        yield stack.enter_context(cache.built(key, build, progress))


def _add_layer(
    wheels: Sequence[Path], base: Path, prefix: Path, cache: Cache, progress: Progress
) -> None:
    """Make `prefix` a virtual environment that adds the wheels to the packages of `base`."""
    pypi.make_venv(base / "bin/python", prefix, cache, progress, "--system-site-packages")
    add = ["pip", "install", "--python=bin/python", "--no-deps", *map(str, wheels)]
    pypi.run_uv(add, prefix, cache, progress, "installing what was built")
    # A workload finds programs and CUDA's libraries by its prefix.
    for path in [*base.glob("bin/*"), *base.glob("lib/*.so*")]:
        if not (link := prefix / path.relative_to(base)).exists() and not link.is_symlink():
            link.symlink_to(path)


def _locked(lock: Lock, cache: Cache, progress: Progress) -> AbstractContextManager[Path]:
    download = download_sizes.Download([*lock.conda, *lock.pypi], cache, progress)

    def build(prefix: Path) -> None:
        if lock.platform != PLATFORM or platform.machine() != "x86_64":
            raise BuildError(
                f"the lock is for {lock.platform} and this machine is {platform.machine()};"
                " use the container (docs/docker.md)."
            )
        download.announce()
        progress.say(f"building: {len(lock.conda)} conda packages, {len(lock.pypi)} wheels")
        conda.install(lock.conda, prefix, cache, progress)
        if lock.pypi:
            pypi.install(lock.pypi, prefix, cache, progress)
        bytecode.compile_sources(prefix)

    return cache.built(environment_key(lock), build, progress, needs=download.room)
