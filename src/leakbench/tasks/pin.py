"""Adding pins to a case: which releases, after which neighbour, and under what name."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from leakbench.catalog import REPORTED, Case, schema
from leakbench.catalog.lock import Lock, read_lock, write_lock
from leakbench.catalog.tomlfile import fault
from leakbench.environments.cache import Cache
from leakbench.environments.releases import Release, list_releases, lock_release
from leakbench.errors import LeakbenchError, NoAnswer, unknown
from leakbench.progress import Progress
from leakbench.tasks import case_folders


@dataclass(frozen=True)
class PinOptions:
    """What the user asks of each new pin."""

    like: str | None = None
    requirements: Sequence[str] = ()
    python: str | None = None
    as_of: datetime.date | None = None
    name: str | None = None


@dataclass(frozen=True)
class Pinned:
    path: Path
    lock: Lock
    moved: list[str]  # against the pin that it was to be like


class Pinner:
    def __init__(self, case: Case, options: PinOptions) -> None:
        self.case = case
        self.options = options
        # Not `case.pins`, which refuses a case.toml that names the pins about to be made.
        paths = sorted((case.folder / "locks").glob("[!.]*.toml"))
        self._locks = {path.stem: read_lock(path) for path in paths}
        if options.like and options.like not in self._locks:
            raise unknown(f"pin of {case.name}", options.like, self._locks)
        parts = options.name.split("/", 1) if options.name is not None else []
        if any(not re.fullmatch(schema.NAME_PATTERN, part) or ".." in part for part in parts):
            raise LeakbenchError(
                f"'{options.name}' cannot name a pin; use letters, digits and . _ + - only."
            )

    @property
    def from_index(self) -> bool:
        """Whether the package under test is a Python package that an index publishes."""
        reported = self.case.variants[REPORTED]
        if reported.workload.suffix != ".py" or reported.runtime not in (None, "python"):
            return False
        package = canonicalize_name(self.case.spec.package)
        return not any(
            lock.maven or lock.julia or package in {item.name for item in lock.conda}
            for lock in self._locks.values()
            if package not in {wheel.name for wheel in lock.pypi}
        )

    def releases(self) -> list[Release]:
        package = self.case.spec.package
        try:
            return list_releases(package)
        except NoAnswer:
            raise
        except LeakbenchError as error:
            problem = f"is '{package}', which the package index does not have"
            raise fault(
                self.case.file, "package", problem, "set it to the library's name"
            ) from error

    def unpinned(self, releases: Sequence[Release], *, only_newer: bool) -> list[Release]:
        """Without pre-releases. A case with no pin has the latest release as its only newer one."""
        pinned = set(map(_version, self._locks.values()))
        wanted = [r for r in releases if not r.prerelease and Version(r.version) not in pinned]
        if not only_newer:
            return wanted
        if not pinned:
            return wanted[-1:]
        return [release for release in wanted if Version(release.version) > max(pinned)]

    def existing(self, release: Release) -> str | None:
        """The pin that makes a new one needless. A lock is never written over."""
        name = self._name(release)
        if self._path(name).exists():
            if self.options == PinOptions():
                return name
            raise LeakbenchError(
                f"{self.case.name}@{name} exists already. Give the new pin a --name,"
                f" or delete {self._path(name)} first."
            )
        same = (n for n, lock in self._locks.items() if _version(lock) == Version(release.version))
        return next(same, None) if self.options == PinOptions() else None

    def pin(self, release: Release, cache: Cache, progress: Progress) -> Pinned:
        """Raises BuildError, and then has written nothing."""
        options = self.options
        like = self._locks[options.like] if options.like else None
        lock = lock_release(
            release,
            cache,
            requirements=options.requirements,
            python=options.python,
            like=like or self._neighbours_request(release),
            as_of=options.as_of,
            progress=progress,
        )
        if not case_folders.is_local(self.case):
            self.case = case_folders.local_copy(self.case)
            progress.say(f"copied the bundled case to {case_folders.CASES / self.case.name}")
        name = self._name(release)
        write_lock(self._path(name), lock)
        if "/" not in name:
            self._locks[name] = lock
        moved = _moved(like, lock, canonicalize_name(release.package)) if like else []
        return Pinned(self._path(name), lock, moved)

    def _name(self, release: Release) -> str:
        return self.options.name or release.version.replace("!", "_")

    def _path(self, name: str) -> Path:
        subfolder, _, pin = name.rpartition("/")
        return self.case.lock_path(pin, subfolder)

    def _neighbours_request(self, release: Release) -> Lock | None:
        """The nearest older pin, else the oldest, without its wheels: those follow the date."""
        locks = sorted(self._locks.values(), key=_version)
        older = [lock for lock in locks if _version(lock) <= Version(release.version)]
        return replace(older[-1] if older else locks[0], pypi=[]) if locks else None


def _version(lock: Lock) -> Version:
    try:
        return Version(lock.version)
    except InvalidVersion:
        return Version("0")


def _moved(old: Lock, new: Lock, package: str) -> list[str]:
    before, after = old.versions(), new.versions()
    names = {"python", *(wheel.name for wheel in (*old.pypi, *new.pypi))} - {package}
    return [
        f"{name} {before.get(name, 'absent')} -> {after.get(name, 'absent')}"
        for name in sorted(names)
        if before.get(name) != after.get(name)
    ]
