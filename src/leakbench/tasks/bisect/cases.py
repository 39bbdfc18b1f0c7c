"""A case, run at any release or commit."""

import datetime
from contextlib import suppress
from dataclasses import replace

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from leakbench.catalog import REPORTED, Catalog, Pin
from leakbench.catalog.boundaries import add_boundary
from leakbench.catalog.commits import CommitCase, commit_pin, require_buildable
from leakbench.catalog.lock import Build, CommitLock, write_lock
from leakbench.environments.builds.from_lock import commit_build
from leakbench.environments.indexes.python_releases import is_interpreter
from leakbench.environments.indexes.releases import Release
from leakbench.environments.indexes.resolver_requests import same_version
from leakbench.errors import BuildError
from leakbench.progress import Progress
from leakbench.results.asv_export import check_exportable
from leakbench.results.store import Store
from leakbench.tasks import case_folders
from leakbench.tasks.bisect.bisection import Bisection, Target
from leakbench.tasks.bisect.span import Commits, Span
from leakbench.tasks.run.pins import record, trace_of
from leakbench.tasks.versions.attempt import Attempt
from leakbench.tasks.versions.service import Versions


class CaseTarget(Target):
    def __init__(self, label: str, build: Build, span: Span, versions: Versions) -> None:
        """The pins of `label` may lend their dependencies. A limit of 0 leaves the case's own."""
        catalog = Catalog()
        self._pins = catalog.select([label])
        self._case, self._span, self._versions = self._pins[0].case, span, versions
        own = self._case.spec.package
        self.package = own if isinstance(span, Commits) else span.releases[span.old].package
        self.can_record = canonicalize_name(self.package) == canonicalize_name(own)
        # The folders in which asv runs this case over commits.
        by_commit = [
            case
            for case in map(catalog.case, catalog.commit_names)
            if isinstance(case, CommitCase) and case.folder == self._case.folder.resolve()
        ]
        if isinstance(span, Commits) or not is_interpreter(own):
            require_buildable(self._pins[-1])
        self._stored_under = [self._case, *by_commit]
        reported, limits = self._case.variants[REPORTED], versions.limits
        cap = limits.max_memory or reported.max_memory
        self._variant = replace(reported, budget=limits.budget or reported.budget, max_memory=cap)
        self._build = build
        if isinstance(span, Commits):
            # One pin for all, so that only the commit differs.
            if by_commit and "@" not in label:
                self._pins = [self._case.pin(by_commit[0].base.name)]
            self._pins = [_first_since(self._pins, span.commit(span.new).date)]
            lent = [case.build for case in by_commit] or [self._pins[0].lock.request.build]
            self._build = build.over(lent[0])
            self.note = f", on the dependencies of {self._pins[0].label}"

    def attempt(self, version: str, progress: Progress) -> Attempt:
        pin = self._pin(version, progress)
        return self._versions.case_at(pin, self._variant, progress, self._stored_under)

    def has_result(self, version: str) -> bool:
        pins = (pin for pin in self._pins if same_version(pin.lock.version, version))
        return any(self._versions.stored(pin, self._variant, self._stored_under) for pin in pins)

    def tools(self, version: str, progress: Progress) -> dict[str, str]:
        lock = self._pin(version, progress).lock
        assert isinstance(lock, CommitLock)
        with commit_build(lock, self._versions.cache, progress) as built:
            return built.tools.versions()

    def record(self, bisection: Bisection, progress: Progress) -> None:
        """Keep both sides of the change in the case, and their traces in its results."""
        versions = [*bisection.unchanged[:1], *bisection.suspects]
        tried = [bisection.measured[version].run for version in versions]
        machine, store = self._versions.machine, Store.at()
        case = (
            self._case if case_folders.is_local(self._case) else case_folders.local_copy(self._case)
        )
        for version, run in zip(versions, tried, strict=True):
            with suppress(BuildError):  # a release that could not be locked
                pin = self._pin(version, progress)
                check_exportable(store, machine.name, [pin])
                trace = trace_of(pin, self._variant, machine, run)
                if isinstance(self._span, Commits):
                    store.save(trace)
                    continue
                if not case.lock_path(pin.name).exists():
                    write_lock(case.lock_path(pin.name), pin.lock)
                record(store, replace(pin, case=case), trace)
        if isinstance(self._span, Commits):
            commits = list(map(self._span.commit, versions))
            add_boundary(case, self._pins[0].name, commits, self._build)
        progress.say(f"recorded in {case_folders.CASES / case.name} and {store.root.name}/")

    def _pin(self, version: str, progress: Progress) -> Pin:
        span = self._span
        if isinstance(span, Commits):
            source = span.repository.source
            return commit_pin(self._case, self._pins[0], source, span.commit(version), self._build)
        return self._release_pin(span.releases[version], progress)

    def _release_pin(self, release: Release, progress: Progress) -> Pin:
        """The case's own pin if it has one; else locked like the nearest."""
        name = canonicalize_name(release.package)
        like = _nearest(self._pins, name, Version(release.version))
        if same_version(like.lock.versions().get(name, ""), release.version):
            return like
        lock = self._versions.lock(release, progress, like=like.lock, build=self._build)
        return Pin(self._case, release.version, lock)


def _first_since(pins: list[Pin], day: datetime.date) -> Pin:
    """The release that came after a commit has the dependencies that the commit needs."""
    return next((pin for pin in pins if (pin.lock.released or day.min) >= day), pins[-1])


def _nearest(pins: list[Pin], package: str, version: Version) -> Pin:
    """The last pin that is not newer, unless only a newer one has the same major version."""

    def fit(pin: Pin) -> tuple[bool, bool, int]:
        try:
            held = Version(pin.lock.versions().get(package, ""))
        except InvalidVersion:
            return False, False, pins.index(pin) - 2 * len(pins)
        older = held <= version
        return held.major == version.major, older, pins.index(pin) * (1 if older else -1)

    return max(pins, key=fit)
