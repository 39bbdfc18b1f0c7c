"""A package's published releases, by the files that the configured indexes hold of it."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache as remembered

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from leakbench.catalog import conda_names
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import conda, python_releases
from leakbench.environments.indexes.configured import Index, all_indexes
from leakbench.environments.indexes.resolver_requests import python_minors, same_version
from leakbench.environments.indexes.simple_api import File, list_files
from leakbench.errors import LeakbenchError, Unanswered, unknown
from leakbench.masking import mask
from leakbench.progress import SILENT

_PLATFORMS = [f"manylinux_2_{minor}_x86_64" for minor in range(5, 34)] + [
    f"manylinux{name}_x86_64" for name in ("1", "2010", "2014")
]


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
        if same_version(release.version, version):
            return release
    what = f"release of {releases[0].package}" if releases else "release"
    raise unknown(what, version, [release.version for release in reversed(releases)])


def release_files(package: str) -> tuple[Index, dict[Version, list[File]]]:
    """From the first index that has the package. Raises LeakbenchError, or Unanswered."""
    try:
        name = canonicalize_name(package, validate=True)
    except ValueError:
        raise LeakbenchError(f"'{package}' is not a package name.") from None
    for index in all_indexes():
        if (listed := list_files(index, name)) is None:
            continue
        files = defaultdict(list)
        for file in listed:
            if version := _version(name, file.filename):
                files[version].append(file)
        if not files:  # as on a page that asks for a login
            raise Unanswered(mask(f"the index at {index.url} lists no release of {package}."))
        return index, files
    raise LeakbenchError(f"the package index has no package '{package}'; check its name.")


def archives_among(files: list[File]) -> list[File]:
    """The source archives, with tar files first: a zip file loses which files are programs."""
    found = (file for file in files if not file.filename.lower().endswith((".whl", ".egg")))
    return sorted(found, key=lambda file: file.filename.lower().endswith(".zip"))


def allows(requires_python: str | None, minor: int) -> bool:
    try:
        return SpecifierSet(requires_python or "").contains(f"3.{minor}.99")
    except InvalidSpecifier:
        return True  # as installers do


def _release(package: str, version: str, files: list[File]) -> Release:
    fitting = defaultdict(list)
    for file in files:
        wheel_tags = _wheel_tags(file)
        for minor in python_minors():
            if wheel_tags & _tags(minor) and allows(file.requires_python, minor):
                fitting[minor].append(file)
    pythons = {f"3.{minor}": _first_date(fitting[minor]) for minor in sorted(fitting)}
    archive = next(iter(archives_among(files)), None)
    older = (file for file in files if any(_wheel_tags(file) & _tags(m) for m in range(8)))
    source_only = bool(archive) and not pythons and not any(older)
    yanked = all(file.yanked for file in files)
    return Release(package, version, _first_date(files), yanked, pythons, archive, source_only)


def _first_date(files: Iterable[File]) -> datetime.date | None:
    return min((file.upload_time.date() for file in files if file.upload_time), default=None)


def _wheel_tags(file: File) -> frozenset[tags.Tag]:
    try:
        return parse_wheel_filename(file.filename)[3]
    except ValueError:
        return frozenset()


@remembered
def _tags(minor: int) -> frozenset[tags.Tag]:
    own = tags.cpython_tags((3, minor), [f"cp3{minor}" + "m" * (minor < 8)], _PLATFORMS)
    return frozenset([*own, *tags.compatible_tags((3, minor), f"cp3{minor}", _PLATFORMS)])


def _version(name: str, filename: str) -> Version | None:
    built, source = r"([^-]+)-.+\.(?:whl|egg)", r"(.+)\.(?:zip|tgz|tar(?:\.\w+)?)"
    match = re.fullmatch(rf"{name.replace('-', '[-_.]+')}-(?:{built}|{source})", filename, re.I)
    try:
        return Version(match[1] or match[2]) if match else None
    except InvalidVersion:
        return None
