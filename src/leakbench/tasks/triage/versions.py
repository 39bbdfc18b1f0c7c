"""Runs a case at releases that it has no pin for yet."""

from collections.abc import Iterator

from leakbench import wording
from leakbench.catalog import REPORTED, Case, Pin
from leakbench.catalog.lock import Lock
from leakbench.environments.builds.releases import Release
from leakbench.environments.indexes.python_releases import is_interpreter
from leakbench.environments.indexes.resolver_requests import same_version
from leakbench.errors import BuildError, Unanswered
from leakbench.progress import Progress
from leakbench.results.freshness import fingerprint
from leakbench.results.machine import describe_machine, machine_name
from leakbench.results.measurement import evaluate
from leakbench.tasks.bisect.journal import Attempt, Journal
from leakbench.tasks.run.pins import measure, trace_of
from leakbench.tasks.triage.changes import python_of
from leakbench.tasks.triage.request import Measured, Request
from leakbench.trace import Run


class Versions:
    def __init__(
        self, reported: Lock, request: Request, journal: Journal, progress: Progress
    ) -> None:
        self._reported, self._request = reported, request
        self._journal, self._progress = journal, progress
        self._said: set[tuple[Release, str]] = set()
        self.machine = describe_machine(machine_name())

    def measure(self, case: Case, release: Release, *, newest: bool = False) -> Measured:
        with self._progress.task(f"{release.package} {release.version}") as own:
            tried: list[Measured] = []
            for lock in self._locks(case, release, newest, own):
                if any(one.lock == lock for one in tried):
                    continue
                tried.append(self._run(case, release, lock, own))
                if tried[-1].run.status not in ("crashed", "unbuildable"):
                    break
            found = next((one for one in reversed(tried) if one.lock), tried[0])
            if (release, found.text) not in self._said:
                own.say(found.text.partition("\n")[0])
            self._said.add((release, found.text))
        return found

    def _locks(
        self, case: Case, release: Release, newest: bool, progress: Progress
    ) -> Iterator[Lock | BuildError]:
        """Like the reported release, so that little else differs; else as of the release's own day.

        The newest is what people install now, so it has its own day first. Python moves last.
        """
        known = [self._reported, *(pin.lock for pin in case.pins)]
        same = [lock for lock in known if same_version(lock.version, release.version)]
        if same and (len(same) == 1 or same[0] is self._reported):
            yield same[0]
            return
        python = None if is_interpreter(release.package) else python_of(self._reported)
        ways = [(self._reported, python), (None, python)][:: -1 if newest else 1]
        ways += [(self._reported, None), (None, None)]
        for like, wanted in ways[:1] if release.source_only else ways:  # a build is slow
            yield self._lock(release, like, wanted, progress)

    def measure_like(self, case: Case, release: Release, like: Lock) -> Measured:
        with self._progress.task(
            f"{release.package} {release.version}, like {like.version}"
        ) as own:
            found = self._run(case, release, self._lock(release, like, python_of(like), own), own)
            own.say(found.text.partition("\n")[0])
        return found

    def _lock(
        self, release: Release, like: Lock | None, python: str | None, progress: Progress
    ) -> Lock | BuildError:
        added = [] if like else self._request.requirements
        try:
            return self._journal.lock(
                release,
                like,
                progress,
                python,
                added,
                self._request.build,
                without=self._request.without,
            )
        except Unanswered:  # the next way would measure other dependencies
            raise
        except BuildError as error:
            return error

    def _run(
        self, case: Case, release: Release, lock: Lock | BuildError, progress: Progress
    ) -> Measured:
        if isinstance(lock, BuildError):
            failure = Run(status="unbuildable", reason=str(lock))
            return Measured(release, None, failure, None, f"{failure.status}: {lock}")
        pin, variant = Pin(case, release.version, lock), case.variants[REPORTED]

        def attempt() -> Attempt:
            return Attempt(measure(pin, variant, self.machine, self._journal.cache, progress).run)

        run = self._journal.attempt([fingerprint(pin, variant), self.machine], attempt).run
        row = evaluate(pin, variant, trace_of(pin, variant, self.machine, run))
        metric = case.spec.problem.metric
        figure = row.metrics[metric] or 0
        answer = f"{wording.answer(row.reproduced)} ({wording.metric_text(case, metric, figure)})"
        text = wording.why_no_answer(case, row) or answer
        return Measured(release, lock, run, row.reproduced, text, figure=figure)
