"""A package's published releases, and a lock for one of them."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache as remembered

from msgspec.structs import replace
from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from leakbench.catalog.lock import Lock, Request
from leakbench.environments import resolver_requests
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import PUBLIC, Index, default_index, extra_indexes
from leakbench.environments.resolve import resolve
from leakbench.environments.simple_api import File, list_files
from leakbench.errors import BuildError, LeakbenchError, NoAnswer, unknown
from leakbench.processes.redaction import redact
from leakbench.progress import SILENT, Progress

_PLATFORMS = [f"manylinux_2_{minor}_x86_64" for minor in range(5, 34)] + [
    f"manylinux{name}_x86_64" for name in ("1", "2010", "2014")
]


@dataclass(frozen=True)
class Release:
    package: str
    version: str
    date: datetime.date | None  # of its first file; some indexes give none
    yanked: bool = False
    # Each Python ("3.12") that it has a wheel for, and since when. Empty: it cannot be locked.
    pythons: Mapping[str, datetime.date | None] = field(default_factory=dict, compare=False)

    @property
    def prerelease(self) -> bool:
        return Version(self.version).is_prerelease


def list_releases(package: str) -> list[Release]:
    """Oldest version first, with pre-releases and yanked ones.

    Raises LeakbenchError for an unknown package, and NoAnswer if the index does not answer.
    """
    files = _files(package)
    return [
        Release(
            package,
            str(version),
            _first_date(files[version]),
            all(file.yanked for file in files[version]),
            _pythons(files[version]),
        )
        for version in sorted(files)
    ]


def find_release(releases: Sequence[Release], version: str) -> Release:
    """The release however its version is spelt (v1.6, 1.6.0), or an error with the nearest."""
    for release in releases:
        if resolver_requests.same_version(release.version, version):
            return release
    what = f"release of {releases[0].package}" if releases else "release"
    raise unknown(what, version, [release.version for release in reversed(releases)])


def lock_release(
    release: Release,
    cache: Cache,
    *,
    requirements: Sequence[str] = (),
    python: str | None = None,
    like: Lock | None = None,
    base: Request | None = None,
    as_of: datetime.date | None = None,
    progress: Progress = SILENT,
) -> Lock:
    """Lock `release` as of its date, on a Python that fits. Raises BuildError with the reason.

    `requirements`, `python` ("3.12") and `as_of` are binding. `like` lends its request, its
    Python and every version that still fits; `base` lends only a request.
    """
    if base is None:
        base = like.request if like else Request()
    failures: list[BuildError] = []
    planned = resolver_requests.plan(
        release.package,
        release.version,
        release.pythons,
        base,
        requirements=requirements,
        python=python,
        as_of=as_of,
        hold=bool(like and like.pypi),
    )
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
            lock = resolve(
                request, release.package, release.version, cache, like=start, progress=progress
            )
        except BuildError as error:
            failures.append(error)
            continue
        _check_holds(lock, release)
        if failures:
            progress.say(
                f"{resolver_requests.describe(planned[0])} did not resolve; {_gave(lock, planned)}"
            )
        return replace(lock, released=release.date or lock.released)
    raise BuildError(
        f"{release.package} {release.version} cannot be locked"
        f" {resolver_requests.describe(planned[0])}: {failures[0]}"
    )


def _gave(lock: Lock, planned: Sequence[Request]) -> str:
    loosened = "" if lock.request.pypi == planned[0].pypi else ", without the neighbour's versions"
    return f"locked {resolver_requests.describe(lock.request)}{loosened}"


def _check_holds(lock: Lock, release: Release) -> None:
    """An override, an exclusion or a conda package could have taken the release's place."""
    found = lock.versions().get(canonicalize_name(release.package))
    if not found or not resolver_requests.same_version(found, release.version):
        raise BuildError(
            f"the lock would hold {release.package} {found or 'in no version'}, not"
            f" {release.version}; take {release.package} out of the neighbouring pin's request."
        )


def _files(package: str) -> dict[Version, list[File]]:
    try:
        name = canonicalize_name(package, validate=True)
    except ValueError:
        raise LeakbenchError(f"'{package}' is not a package name.") from None
    for index in [*extra_indexes(), default_index() or Index(PUBLIC)]:
        if (listed := list_files(index, name)) is None:
            continue
        files = defaultdict(list)
        for file in listed:
            if version := _version(name, file.filename):
                files[version].append(file)
        if not files:  # as on a page that asks for a login
            raise NoAnswer(redact(f"the index at {index.url} lists no release of {package}."))
        return files
    raise LeakbenchError(f"the package index has no package '{package}'; check its name.")


def _version(name: str, filename: str) -> Version | None:
    built, source = r"([^-]+)-.+\.(?:whl|egg)", r"(.+)\.(?:zip|tgz|tar(?:\.\w+)?)"
    match = re.fullmatch(rf"{name.replace('-', '[-_.]+')}-(?:{built}|{source})", filename, re.I)
    try:
        return Version(match[1] or match[2]) if match else None
    except InvalidVersion:
        return None


def _first_date(files: Iterable[File]) -> datetime.date | None:
    return min((file.upload_time.date() for file in files if file.upload_time), default=None)


def _pythons(files: Iterable[File]) -> dict[str, datetime.date | None]:
    fitting = defaultdict(list)
    for file in files:
        try:
            wheel_tags = parse_wheel_filename(file.filename)[3]
        except ValueError:
            continue
        for minor in resolver_requests.python_minors():
            if wheel_tags & _tags(minor) and _allows(file.requires_python, minor):
                fitting[minor].append(file)
    return {f"3.{minor}": _first_date(fitting[minor]) for minor in sorted(fitting)}


@remembered
def _tags(minor: int) -> frozenset[tags.Tag]:
    own = tags.cpython_tags((3, minor), [f"cp3{minor}"], _PLATFORMS)
    return frozenset([*own, *tags.compatible_tags((3, minor), f"cp3{minor}", _PLATFORMS)])


def _allows(requires_python: str | None, minor: int) -> bool:
    try:
        return SpecifierSet(requires_python or "").contains(f"3.{minor}.99")
    except InvalidSpecifier:
        return True  # as installers do
