"""What the releases named in `--with` ask of the rest of the environment: a date, and a Python."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

from leakbench.environments.indexes import resolver_requests
from leakbench.environments.indexes.releases import Release, find_release, list_releases
from leakbench.errors import BuildError, LeakbenchError


@dataclass(frozen=True)
class Named:
    releases: Sequence[Release] = ()

    @property
    def oldest(self) -> Release | None:
        """Its day is the one to keep to. A dependency breaks a release by being too new far more
        often than by being too old, which the release would have declared."""
        return min(self.releases, key=lambda one: one.date or datetime.date.max, default=None)

    def days(self, python: str) -> list[datetime.date]:
        """As of which to resolve for Python `python` ("3.12"), best first."""
        since = sorted(filter(None, (one.pythons.get(python) or one.date for one in self.releases)))
        return sorted({*resolver_requests.days_to_try(since[0], python), *since}) if since else []

    def other_python(self, python: str) -> str | None:
        """One that has wheels of them all, if the given one has not."""
        with_wheels = [set(release.pythons) for release in self.releases if release.pythons]
        shared = set.intersection(*with_wheels) if with_wheels else {python}
        if python in shared:
            return None
        return min(
            sorted(shared), key=lambda one: abs(int(one[2:]) - int(python[2:])), default=None
        )


def look_up(requirements: Sequence[str]) -> Named:
    """Raises BuildError."""
    try:
        pins = filter(None, map(resolver_requests.exact_pin, requirements))
        return Named([_release(name, version) for name, version in pins])
    except BuildError:
        raise
    except LeakbenchError as error:
        raise BuildError(str(error)) from error


def _release(name: str, version: str) -> Release:
    releases = list_releases(name)
    # As for an installer, 2.1.0 also names 2.1.0+cpu.
    same = resolver_requests.same_version
    local = [one for one in releases if same(one.version.partition("+")[0], version)]
    return local[0] if local else find_release(releases, version)
