"""Adding pins to a case: which releases, after which neighbour, and under what name."""

import datetime
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace
from packaging.utils import canonicalize_name
from packaging.version import Version

from leakbench import host
from leakbench.catalog import REPORTED, Case, conda_names, schema
from leakbench.catalog.case import sortable
from leakbench.catalog.lock import Build, Lock, Moved, moved, read_lock, write_lock
from leakbench.catalog.tomlfile import fault
from leakbench.environments.builds.locking import lock_release
from leakbench.environments.cache import Cache
from leakbench.environments.indexes.python_releases import is_interpreter
from leakbench.environments.indexes.releases import Release, find_release, list_releases
from leakbench.environments.indexes.resolver_requests import same_version
from leakbench.environments.languages import runtime_locks
from leakbench.errors import BuildError, LeakbenchError, NoAnswer, unknown
from leakbench.progress import Progress
from leakbench.tasks import case_folders

_REQUESTS = {".jl": runtime_locks.julia_request, ".scala": runtime_locks.scala_request}

# Gives the progress of the work on one pin, by its label.
Watcher = Callable[[str], AbstractContextManager[Progress]]


@dataclass(frozen=True)
class PinOptions:
    """What the user asks of each new pin."""

    like: str | None = None
    requirements: Sequence[str] = ()
    python: str | None = None
    as_of: datetime.date | None = None
    name: str | None = None
    build: Build = field(default_factory=Build)
    from_source: bool = False
    without: Sequence[str] = ()


@dataclass(frozen=True)
class Pinned:
    path: Path
    lock: Lock
    yanked: bool
    like: str | None
    moved: list[Moved]  # against `like`


@dataclass(frozen=True)
class NotLocked:
    label: str
    reason: str


@dataclass(frozen=True)
class PassedOver:
    why: str  # in sentences


Pinning = Pinned | NotLocked | PassedOver


def pin_versions(
    case: Case, versions: Sequence[str], options: PinOptions, watch: Watcher
) -> Iterator[Pinning]:
    """Each outcome comes as soon as it is known."""
    pinner = _Pinner(case, options)
    wanted = []
    for release in dict.fromkeys(pinner.find(versions)):
        if name := pinner.existing(release):
            yield PassedOver(f"{release.version} is pinned already, as {case.name}@{name}.")
        else:
            wanted.append(release)
    yield from pinner.pin_each(wanted, watch)


def pin_unpinned(
    case: Case, options: PinOptions, watch: Watcher, *, only_newer: bool
) -> Iterator[Pinning]:
    pinner = _Pinner(case, options)
    if not pinner.from_index:
        yield PassedOver(
            "Nothing pinned: --newer and --all read the Python package index, and"
            f" {case.name} does not test a package from it. Name the versions instead."
        )
        return
    found = pinner.unpinned(only_newer=only_newer)
    # A build takes minutes, and most old archives fail it; so it is done only on request.
    usable = [one for one in found if (one.archive if options.from_source else one.pythons)]
    if wheelless := [release.version for release in found if release not in usable]:
        yield PassedOver(
            f"Left out, as they have no wheel that a pin can use: {', '.join(wheelless)}."
            " --from-source builds those that have a source archive."
        )
    wanted = [release for release in usable if not pinner.existing(release)]
    if not wanted:
        which = "newer than its newest pin" if only_newer else "that has no pin"
        yield PassedOver(f"{case.name}: no release of {case.spec.package} to add {which}.")
    yield from pinner.pin_each(wanted, watch)


class _Pinner:
    def __init__(self, case: Case, options: PinOptions) -> None:
        self._case = case
        self._options = options
        self._suffix = case.variants[REPORTED].workload.suffix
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
        """Whether the package under test is Python, or a Python package that an index publishes."""
        if not self._case.variants[REPORTED].is_python:
            return False
        package = canonicalize_name(self._case.spec.package)
        others = [lock for lock in self._locks.values() if not lock.installs(package)]
        return is_interpreter(package) or not any(
            lock.maven or lock.julia or _has_only_as_dependency(lock, package) for lock in others
        )

    def find(self, versions: Sequence[str]) -> list[Release]:
        if self.from_index:
            releases = self._releases()
            return [find_release(releases, version) for version in versions]
        if self._suffix not in _REQUESTS:
            raise LeakbenchError(
                f"{self._case.name} tests a package that is not from the Python package index, and"
                f" pin cannot lock it. Its locks are in {self._case.folder / 'locks'}."
            )
        if self._options.as_of:
            raise LeakbenchError("--as-of is for Python packages only; name versions with --with.")
        if self._options.without:
            raise LeakbenchError("--without is for Python packages only.")
        if self._options.from_source or self._options.build.is_set:
            raise LeakbenchError("only a Python package can be built from source.")
        for version in versions:
            if not re.fullmatch(r"\d[\w+-]*(\.[\w+-]+)*", version):
                raise LeakbenchError(f"'{version}' is not a version; write it like 1.10.4")
        return [Release(self._case.spec.package, version, None) for version in versions]

    def unpinned(self, *, only_newer: bool) -> list[Release]:
        """Without pre-releases. A case with no pin has the latest release as its only newer one."""
        pinned = {sortable(lock.version) for lock in self._locks.values()}
        newest = max(self._locks, key=self._order, default="")
        like = self._locks.get(self._options.like or newest)
        specs = conda_names.wanted(like.request.conda if like else [], self._options.requirements)
        releases = self._releases(specs)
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
            if self._options == PinOptions():
                return name
            raise LeakbenchError(
                f"{self._case.name}@{name} exists already. Give the new pin a --name,"
                f" or delete {self._path(name)} first."
            )
        same = (n for n, lock in self._locks.items() if same_version(lock.version, release.version))
        return next(same, None) if self._options == PinOptions() else None

    def pin_each(self, releases: Sequence[Release], watch: Watcher) -> Iterator[Pinning]:
        """One that fails does not stop the others."""
        if releases:
            host.require_supported()
        for release in releases:
            label = f"{self._case.name}@{self._name(release)}"
            try:
                with watch(label) as progress:
                    pinned = self._pin(release, progress)
            except BuildError as error:
                yield NotLocked(label, str(error))
            else:
                yield pinned

    def _releases(self, specs: Sequence[str] = ()) -> list[Release]:
        package = self._case.spec.package
        try:
            return list_releases(package, specs)
        except NoAnswer:
            raise
        except LeakbenchError as error:
            problem = f"is '{package}', which the package index does not have"
            raise fault(
                self._case.file, "package", problem, "set it to the library's name"
            ) from error

    def _pin(self, release: Release, progress: Progress) -> Pinned:
        """Raises BuildError, and then has written nothing."""
        lock = self._lock(release, progress)
        if not case_folders.is_local(self._case):
            self._case = case_folders.local_copy(self._case)
            progress.say(f"copied the bundled case to {case_folders.CASES / self._case.name}")
        name, like = self._name(release), self._options.like
        write_lock(self._path(name), lock)
        if "/" not in name:
            self._locks[name] = lock
        changes = (
            moved(self._locks[like].versions(), lock.versions(), release.package) if like else []
        )
        return Pinned(self._path(name), lock, release.yanked, like, changes)

    def _lock(self, release: Release, progress: Progress) -> Lock:
        options = self._options
        like = self._locks.get(options.like or self._neighbour(release))
        if self._suffix in _REQUESTS:
            python = [f"conda:python={options.python}"] if options.python else []
            extra = [*options.requirements, *python]
            package, version = release.package, release.version
            request = _REQUESTS[self._suffix](package, version, extra, like)
            return runtime_locks.lock_request(request, package, version, like, Cache(), progress)
        return lock_release(
            release,
            Cache(),
            requirements=options.requirements,
            without=options.without,
            python=options.python,
            # A mere neighbour lends no wheels: those follow the date.
            like=replace(like, pypi=[]) if like and not options.like else like,
            as_of=options.as_of,
            build=options.build,
            from_source=options.from_source,
            progress=progress,
        )

    def _name(self, release: Release) -> str:
        # So that the names of Julia's releases cannot be taken for the library's.
        prefix = "julia-" if self._suffix == ".jl" and release.package == "julia" else ""
        return self._options.name or prefix + release.version.replace("!", "_")

    def _path(self, name: str) -> Path:
        subfolder, _, pin = name.rpartition("/")
        return self._case.lock_path(pin, subfolder)

    def _neighbour(self, release: Release) -> str:
        """The nearest older pin, else the oldest; empty if there is none."""
        names = sorted(self._locks, key=self._order)
        older = [name for name in names if self._order(name) <= sortable(release.version)]
        return older[-1] if older else next(iter(names), "")

    def _order(self, name: str) -> Version:
        return sortable(self._locks[name].version)


def _has_only_as_dependency(lock: Lock, package: str) -> bool:
    """From conda, with no requirement that a new pin could give another version."""
    asked = conda_names.provider(lock.request.conda, package)
    return not asked and package in {item.name for item in lock.conda}
