"""What the releases named in `--with` ask of the rest of the environment: a date, and a Python."""

import datetime
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from leakbench.catalog.lock import digest
from leakbench.environments import resolver_requests
from leakbench.environments.cache import Cache
from leakbench.environments.releases import Release, find_release, list_releases
from leakbench.errors import LeakbenchError


class Named(Struct, frozen=True):
    # The days as of which to resolve, best first. A dependency breaks a release by being too new
    # far more often than by being too old, which the release would have declared.
    days: list[datetime.date] = []
    other_python: str | None = None  # one that has wheels of them all, if the given one has not
    from_source: list[str] = []  # the requirements that have only a source archive


def look_up(requirements: Sequence[str], python: str, cache: Cache) -> Named:
    """For Python `python` ("3.12"). Remembered, so that the same options need no index again."""
    pins = {text: pin for text in requirements if (pin := resolver_requests.exact_pin(text))}

    def write(folder: Path) -> None:
        releases = {text: find_release(list_releases(n), v) for text, (n, v) in pins.items()}
        (folder / "named.json").write_bytes(msgspec.json.encode(_named(releases, python)))

    if not pins:
        return Named()
    try:
        with cache.built(f"named-{digest([sorted(pins), python])}", write) as folder:
            return msgspec.json.decode((folder / "named.json").read_bytes(), type=Named)
    except LeakbenchError:  # the installer will say what is wrong
        return Named()


def _named(releases: dict[str, Release], python: str) -> Named:
    since = sorted(filter(None, (r.pythons.get(python) or r.date for r in releases.values())))
    days = {*resolver_requests.days_to_try(since[0], python), since[-1]} if since else set()
    with_wheels = [set(release.pythons) for release in releases.values() if release.pythons]
    shared = set.intersection(*with_wheels) if with_wheels else {python}
    other = None
    if shared and python not in shared:
        other = min(shared, key=lambda one: abs(int(one[2:]) - int(python[2:])))
    from_source = [text for text, release in releases.items() if release.source_only]
    return Named(sorted(days), other, from_source)
