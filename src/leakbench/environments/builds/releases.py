"""A package's published releases, and a lock for one of them."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from leakbench.catalog import conda_names
from leakbench.catalog.lock import Build, Lock, Request
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.builds.locking import resolve
from leakbench.environments.builds.source import archives
from leakbench.environments.builds.source.archives import FirstBuild
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import conda, python_releases, resolver_requests
from leakbench.environments.indexes.date_warnings import Subject
from leakbench.environments.indexes.release_files import (
    allows,
    archives_among,
    first_date,
    is_source_only,
    pythons_of,
    release_files,
)
from leakbench.environments.indexes.simple_api import File
from leakbench.errors import BuildError, LeakbenchError, Unanswered, Unresolvable, unknown
from leakbench.progress import SILENT, Progress


@dataclass(frozen=True)
class Release:
    package: str
    version: str
    date: datetime.date | None  # of its first file; some indexes give none
    yanked: bool = False
    # Each Python ("3.12") that it has a wheel for, and since when.
    pythons: Mapping[str, datetime.date | None] = field(default_factory=dict, compare=False)
    archive: File | None = field(default=None, compare=False)  # of its sources
    # It has an archive, and no wheel for any Python 3 on this platform. One whose wheels are
    # merely for older Pythons seldom builds on a newer, and is built only on request.
    source_only: bool = field(default=False, compare=False)

    @property
    def lockable(self) -> bool:
        return bool(self.pythons) or self.source_only

    @property
    def prerelease(self) -> bool:
        return Version(self.version).is_prerelease


def list_releases(package: str, conda_specs: Sequence[str] = ()) -> list[Release]:
    """Oldest version first, with pre-releases and yanked ones. "python" is CPython itself.

    If one of `conda_specs` is the package, only the releases that conda-forge has of that count.
    Raises LeakbenchError for an unknown package, and Unanswered if the index does not answer.
    """
    if python_releases.is_interpreter(package):
        return [
            Release(package, str(version), day, pythons={f"3.{version.minor}": day})
            for version, day in python_releases.dates().items()
        ]
    files = release_files(package)[1]
    found = [_release(package, str(version), files[version]) for version in sorted(files)]
    if name := conda_names.provider(conda_specs, package):
        built = {build.version for build in conda.builds([name], Cache(), SILENT)}
        return [release for release in found if release.version in built]
    return found


def find_release(releases: Sequence[Release], version: str) -> Release:
    """The release however its version is spelt (v1.6, 1.6.0), or an error with the nearest."""
    for release in releases:
        if resolver_requests.same_version(release.version, version):
            return release
    what = f"release of {releases[0].package}" if releases else "release"
    raise unknown(what, version, [release.version for release in reversed(releases)])


@contextmanager
def source_wheel(
    release: Release,
    python: Path,
    cache: Cache,
    progress: Progress = SILENT,
    build: Build | None = None,
) -> Iterator[Path]:
    """The wheel built from the release's source archive for `python`. Raises BuildError.

    Use it within the block only: that keeps the native libraries that it loads in the cache.
    """
    with _first_build(release, python, build or Build(), cache, progress) as built:
        for text in built.substitutions:
            progress.warn(text)
        yield built.wheel


def lock_release(
    release: Release,
    cache: Cache,
    *,
    requirements: Sequence[str] = (),
    without: Sequence[str] = (),
    python: str | None = None,
    like: Lock | None = None,
    base: Request | None = None,
    as_of: datetime.date | None = None,
    build: Build | None = None,
    from_source: bool = False,
    progress: Progress = SILENT,
) -> Lock:
    """Lock `release` as of its date, on a Python that fits. Raises BuildError with the reason.

    `requirements`, `python` ("3.12") and `as_of` are binding. `like` lends its request, its
    Python and every version that still fits; `base` lends only a request. A release without
    wheels, or any with `from_source`, is built from its archive, by `build` over the request's.
    """
    if base is None:
        base = like.request if like else Request()
    left_out = list(dict.fromkeys([*base.without, *without]))
    base = replace(base, build=(build or Build()).over(base.build), without=left_out)
    if itself := python_releases.is_interpreter(release.package):
        if python and not f"{release.version}.".startswith(f"{python}."):
            raise LeakbenchError("the package under test is Python itself; leave --python out.")
        python = next(iter(release.pythons))
    from_source = from_source or release.source_only
    failures: list[tuple[Request, BuildError]] = []
    planned = resolver_requests.plan(
        release.package,
        release.version,
        _source_pythons(release, python) if from_source else release.pythons,
        base,
        requirements=requirements,
        python=python,
        as_of=as_of,
        hold=bool(like and like.pypi),
    )
    if itself:
        planned = python_releases.requests_for(release.version, planned)
    subject = Subject(f"{release.package} {release.version}", release.date)
    subject = Subject("--as-of", as_of) if as_of else subject
    interpreters: dict[tuple[str, ...], Lock | None] = {}
    for request in planned:
        progress.detail(f"resolving {resolver_requests.describe(request)}")
        key = tuple(request.conda)
        try:
            if key not in interpreters:
                interpreters[key] = None  # stays so if conda cannot provide it
                bare = Request(conda=request.conda)
                interpreters[key] = resolve(
                    bare, release.package, release.version, cache, like=like, progress=progress
                )
            if not (interpreter := interpreters[key]):
                continue
            start = replace(interpreter, pypi=like.pypi if like else [])
            if like and like.pypi:
                start = replace(start, sources=like.sources)
            with ExitStack() as stack:
                built = None
                if from_source:
                    prefix = stack.enter_context(environment(interpreter, cache, progress))
                    made = _first_build(release, prefix / "bin/python", base.build, cache, progress)
                    built = stack.enter_context(made)
                lock = resolve(
                    request,
                    release.package,
                    release.version,
                    cache,
                    like=start,
                    built=built,
                    subject=subject,
                    progress=progress,
                )
        except Unanswered:
            raise
        except BuildError as error:
            failures.append((request, error))
            if not isinstance(error, Unresolvable):  # a failed build is no reason for a later day
                interpreters[key] = None
            continue
        _check_holds(lock, release)
        if failures:
            progress.say(
                f"{resolver_requests.describe(planned[0])} did not resolve; {_gave(lock, planned)}"
            )
        for text in lock.substitutions:
            progress.warn(text)
        return replace(lock, released=release.date or lock.released)
    from_conda = not itself and conda_names.provider(planned[0].conda, release.package)
    hint = f"\nIt was asked of conda-forge; `--with {release.package}` takes its wheel instead."
    tried, reason = min(failures, key=lambda one: isinstance(one[1], Unresolvable))
    raise BuildError(
        f"{release.package} {release.version} cannot be locked"
        f" {resolver_requests.describe(tried)}: {reason}{hint * bool(from_conda)}"
    )


def _first_build(
    release: Release, python: Path, build: Build, cache: Cache, progress: Progress
) -> AbstractContextManager[FirstBuild]:
    name, version, archive = release.package, release.version, _archive(release)
    return archives.first_build(
        name, version, archive, release.date, build, python, cache, progress
    )


def _archive(release: Release) -> File:
    if not release.archive:
        raise BuildError(f"{release.package} {release.version} has no source archive.")
    return release.archive


def _source_pythons(release: Release, asked: str | None) -> dict[str, datetime.date | None]:
    allowed = _archive(release).requires_python
    fitting = [f"3.{m}" for m in resolver_requests.python_minors() if allows(allowed, m)]
    if not fitting or (asked and ".".join(asked.split(".")[:2]) not in fitting):
        wanted = asked or "3.8 or later"
        raise BuildError(f"{release.package} {release.version} is not for Python {wanted}.")
    return dict.fromkeys(fitting, release.date)


def _gave(lock: Lock, planned: Sequence[Request]) -> str:
    loosened = "" if lock.request.pypi == planned[0].pypi else ", without the neighbour's versions"
    return f"locked {resolver_requests.describe(lock.request)}{loosened}"


def _check_holds(lock: Lock, release: Release) -> None:
    """An override, an exclusion or a conda package could have taken the release's place."""
    found = lock.version_of(release.package)
    if not found or not resolver_requests.same_version(found, release.version):
        raise BuildError(
            f"the lock would hold {release.package} {found or 'in no version'}, not"
            f" {release.version}; take {release.package} out of the neighbouring pin's request."
        )


def _release(package: str, version: str, files: list[File]) -> Release:
    archive = next(iter(archives_among(files)), None)
    yanked = all(file.yanked for file in files)
    date, pythons = first_date(files), pythons_of(files)
    return Release(package, version, date, yanked, pythons, archive, is_source_only(files))
