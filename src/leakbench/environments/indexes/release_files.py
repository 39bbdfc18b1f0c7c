"""The files that the configured indexes hold of a package, and what they say of a release."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache as remembered

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from leakbench.environments.indexes.configured import Index, all_indexes
from leakbench.environments.indexes.resolver_requests import python_minors
from leakbench.environments.indexes.simple_api import File, list_files
from leakbench.errors import LeakbenchError, Unanswered
from leakbench.masking import mask

_PLATFORMS = [f"manylinux_2_{minor}_x86_64" for minor in range(5, 34)] + [
    f"manylinux{name}_x86_64" for name in ("1", "2010", "2014")
]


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


def first_date(files: Iterable[File]) -> datetime.date | None:
    return min((file.upload_time.date() for file in files if file.upload_time), default=None)


def pythons_of(files: Iterable[File]) -> dict[str, datetime.date | None]:
    """Each Python ("3.12") that they have a wheel for, and since when."""
    fitting = defaultdict(list)
    for file in files:
        wheel_tags = _wheel_tags(file)
        for minor in python_minors():
            if wheel_tags & _tags(minor) and allows(file.requires_python, minor):
                fitting[minor].append(file)
    return {f"3.{minor}": first_date(fitting[minor]) for minor in sorted(fitting)}


def is_source_only(files: list[File]) -> bool:
    """An archive, and no wheel for any Python 3 on this platform."""
    older = (file for file in files if any(_wheel_tags(file) & _tags(m) for m in range(8)))
    return bool(archives_among(files)) and not pythons_of(files) and not any(older)


def allows(requires_python: str | None, minor: int) -> bool:
    try:
        return SpecifierSet(requires_python or "").contains(f"3.{minor}.99")
    except InvalidSpecifier:
        return True  # as installers do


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
