"""CPython itself as the package under test: its releases are conda-forge's builds."""

import datetime
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from leakbench.catalog.lock import Request
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import conda
from leakbench.environments.indexes.resolver_requests import python_minors
from leakbench.progress import SILENT

_OTHER_PYTHONS = ("pypy", "graalpy")
_FIRST_FREE_THREADED = 13


def is_interpreter(package: str) -> bool:
    return canonicalize_name(package) == "python"


def dates() -> dict[Version, datetime.date | None]:
    """Each release that workloads can run on, and the day of its first build. Raises NoAnswer."""
    days = defaultdict(list)
    for build in conda.builds(["python"], Cache(), SILENT):
        try:
            version = Version(build.version)
        except InvalidVersion:
            continue
        usable = (version.major, version.minor) >= (3, python_minors()[0])
        if usable and not any(other in build.build for other in _OTHER_PYTHONS):
            days[version].append(build.date)
    return {version: min(filter(None, days[version]), default=None) for version in sorted(days)}


def requests_for(version: str, planned: Sequence[Request]) -> list[Request]:
    """From those planned as for a library, which name it first among conda's and among PyPI's."""
    minor = Version(version).minor
    # The same version also comes without the GIL, where memory cannot be counted.
    spec = (
        f"python=={version}" if minor < _FIRST_FREE_THREADED else f"python =={version} *_cp3{minor}"
    )
    return [
        replace(
            one,
            conda=[spec, *one.conda[1:]],
            pypi=one.pypi[1:],
            as_of=one.as_of if one.pypi[1:] else None,
        )
        for one in planned
    ]
