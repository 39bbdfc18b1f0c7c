"""A case, run at any release or commit."""

import datetime
from dataclasses import replace

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from leakbench import wording
from leakbench.catalog import REPORTED, Catalog, Pin
from leakbench.catalog.commits import CommitCase, commit_pin, require_buildable
from leakbench.environments.releases import Release
from leakbench.environments.resolver_requests import same_version
from leakbench.progress import Progress
from leakbench.results.freshness import fingerprint
from leakbench.results.machine import describe_machine, machine_name
from leakbench.results.store import Store
from leakbench.tasks.bisect.compare import Answer
from leakbench.tasks.bisect.journal import Attempt, Journal
from leakbench.tasks.bisect.span import Commits, Span
from leakbench.tasks.run.pins import measure
from leakbench.trace import Run
from leakbench.verdict.problem import read_metric, reproduces


class CaseTarget:
    def __init__(
        self, label: str, span: Span, journal: Journal, budget: float, max_memory: int
    ) -> None:
        """The pins of `label` may lend their dependencies. A cap of 0 leaves the case's own."""
        catalog = Catalog()
        self._pins = catalog.select([label])
        self._case, self._span, self._journal = self._pins[0].case, span, journal
        self.package = self._case.spec.package
        # The folders in which asv runs this case over commits.
        self._by_commit = [
            case
            for case in map(catalog.case, catalog.commit_names)
            if isinstance(case, CommitCase) and case.folder == self._case.folder.resolve()
        ]
        require_buildable(self._pins[-1])
        reported = self._case.variants[REPORTED]
        self._variant = replace(
            reported, budget=budget or reported.budget, max_memory=max_memory or reported.max_memory
        )
        self.note = ""
        if isinstance(span, Commits):
            # One pin for all, so that only the commit differs.
            if self._by_commit and "@" not in label:
                self._pins = [self._case.pin(self._by_commit[0].base.name)]
            self._pins = [_first_since(self._pins, span.commit(span.new).date)]
            self.note = f", on the dependencies of {self._pins[0].label}"

    def attempt(self, version: str, progress: Progress) -> Attempt:
        """Raises BuildError."""
        span = self._span
        if isinstance(span, Commits):
            source = span.repository.source
            pin: Pin = commit_pin(self._case, self._pins[0], source, span.commit(version))
        else:
            pin = self._release_pin(span.releases[version], progress)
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
        if reading is None:
            return None, f"the workload's counters() gave no '{problem.metric}'"
        reproduced = reproduces(reading, problem.threshold)
        figure = wording.metric_text(self._case, problem.metric, reading.value)
        answer = None if reproduced is None else Answer(reproduced)
        return answer, f"{wording.answer(reproduced)} ({figure})"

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
        return Pin(self._case, release.version, self._journal.lock(release, like.lock, progress))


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
