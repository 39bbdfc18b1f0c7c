"""A case, run at any release or commit."""

import copy
import datetime
from contextlib import suppress
from dataclasses import replace
from typing import Self

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from leakbench import wording
from leakbench.catalog import REPORTED, Catalog, Pin
from leakbench.catalog.boundaries import add_boundary
from leakbench.catalog.commits import CommitCase, commit_pin, require_buildable
from leakbench.catalog.lock import Build, CommitLock, write_lock
from leakbench.environments.builds.from_lock import commit_build
from leakbench.environments.builds.releases import Release
from leakbench.environments.indexes.python_releases import is_interpreter
from leakbench.environments.indexes.resolver_requests import same_version
from leakbench.errors import BuildError
from leakbench.progress import Progress
from leakbench.results.asv_export import check_exportable
from leakbench.results.freshness import fingerprint
from leakbench.results.machine import describe_machine, machine_name
from leakbench.results.store import Store
from leakbench.tasks import case_folders
from leakbench.tasks.bisect.bisection import Bisection
from leakbench.tasks.bisect.compare import Answer
from leakbench.tasks.bisect.journal import Attempt, Journal
from leakbench.tasks.bisect.span import Commits, Span
from leakbench.tasks.run.pins import measure, record, trace_of
from leakbench.trace import Run
from leakbench.verdict.doubts import doubts_of
from leakbench.verdict.problem import read_metric, reproduces


class CaseTarget:
    def __init__(
        self, label: str, span: Span, journal: Journal, budget: float, max_memory: int, build: Build
    ) -> None:
        """The pins of `label` may lend their dependencies. A cap of 0 leaves the case's own."""
        catalog = Catalog()
        self._pins = catalog.select([label])
        self._case, self._span, self._journal = self._pins[0].case, span, journal
        own = self._case.spec.package
        self.package = own if isinstance(span, Commits) else span.releases[span.old].package
        self.can_record = canonicalize_name(self.package) == canonicalize_name(own)
        # The folders in which asv runs this case over commits.
        self._by_commit = [
            case
            for case in map(catalog.case, catalog.commit_names)
            if isinstance(case, CommitCase) and case.folder == self._case.folder.resolve()
        ]
        if isinstance(span, Commits) or not is_interpreter(own):
            require_buildable(self._pins[-1])
        reported = self._case.variants[REPORTED]
        self._variant = replace(
            reported, budget=budget or reported.budget, max_memory=max_memory or reported.max_memory
        )
        self.note, self._build = "", build
        if isinstance(span, Commits):
            # One pin for all, so that only the commit differs.
            if self._by_commit and "@" not in label:
                self._pins = [self._case.pin(self._by_commit[0].base.name)]
            self._pins = [_first_since(self._pins, span.commit(span.new).date)]
            lent = [case.build for case in self._by_commit] or [self._pins[0].lock.request.build]
            self._build = build.over(lent[0])
            self.note = f", on the dependencies of {self._pins[0].label}"

    def attempt(self, version: str, progress: Progress) -> Attempt:
        """Raises BuildError."""
        pin = self._pin(version, progress)
        variant, machine = self._variant, describe_machine(machine_name())
        versions = pin.lock_for(variant).versions()
        if not self._journal.fresh and (stored := self._stored(pin, machine.name)):
            return Attempt(stored, versions, reused=True)

        def run() -> Attempt:
            return Attempt(
                measure(pin, variant, machine, self._journal.cache, progress).run, versions
            )

        return self._journal.attempt([fingerprint(pin, variant), machine], run)

    def judge(self, run: Run) -> tuple[Answer | None, str]:
        problem = self._case.spec.problem
        reading = read_metric(run, problem.metric, self._case.metrics[problem.metric])
        doubts = doubts_of(run)
        if doubts and not reproduces(reading, problem.threshold):
            return None, f"no answer: {doubts[0].text}"
        if reading is None:
            return None, f"the workload's counters() gave no '{problem.metric}'"
        reproduced = reproduces(reading, problem.threshold)
        figure = wording.metric_text(self._case, problem.metric, reading.value)
        answer = None if reproduced is None else Answer(reproduced)
        return answer, f"{wording.answer(reproduced)} ({figure})"

    def has_result(self, version: str) -> bool:
        pins = (pin for pin in self._pins if same_version(pin.lock.version, version))
        return not self._journal.fresh and any(self._stored(pin, machine_name()) for pin in pins)

    def tools(self, version: str, progress: Progress) -> dict[str, str]:
        lock = self._pin(version, progress).lock
        assert isinstance(lock, CommitLock)
        with commit_build(lock, self._journal.cache, progress) as built:
            return built.tools.versions()

    def holding(self, day: datetime.date) -> Self:
        held = copy.copy(self)
        held._build = self._build.over(Build(as_of=day))
        return held

    def record(self, bisection: Bisection, progress: Progress) -> None:
        """Keep both sides of the change in the case, and their traces in its results."""
        versions = [*bisection.unchanged[:1], *bisection.suspects]
        tried = [bisection.measured[version].attempt.run for version in versions]
        machine, store = describe_machine(machine_name()), Store.at()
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

    def _stored(self, pin: Pin, machine: str) -> Run | None:
        """What `run` or asv has stored of the same packages and workload, on this machine."""
        for case in (self._case, *self._by_commit):
            good, _ = Store.at().load(machine, Pin(case, pin.name, pin.lock), self._variant)
            if good and good.trace.fingerprint == fingerprint(pin, self._variant):
                return good.trace.run
        return None

    def _release_pin(self, release: Release, progress: Progress) -> Pin:
        """The case's own pin if it has one; else locked like the nearest."""
        name = canonicalize_name(release.package)
        like = _nearest(self._pins, name, Version(release.version))
        if same_version(like.lock.versions().get(name, ""), release.version):
            return like
        lock = self._journal.lock(release, like.lock, progress, build=self._build)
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
