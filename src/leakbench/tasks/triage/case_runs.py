"""Chooses the packages with which a case runs at a release that it has no pin for yet."""

from collections.abc import Iterator

from leakbench.catalog import REPORTED, Case, Pin
from leakbench.catalog.lock import Lock
from leakbench.environments.indexes.python_releases import is_interpreter
from leakbench.environments.indexes.releases import Release
from leakbench.environments.indexes.resolver_requests import same_version
from leakbench.errors import BuildError, Unanswered
from leakbench.progress import Progress
from leakbench.tasks.triage.request import Request, TriedRelease
from leakbench.tasks.versions.attempt import Attempt, unbuildable
from leakbench.tasks.versions.service import Versions


class CaseRuns:
    def __init__(
        self, reported: Lock, request: Request, versions: Versions, progress: Progress
    ) -> None:
        self._reported, self._request = reported, request
        self._versions, self._progress = versions, progress
        self._said: set[tuple[str, str]] = set()

    def measure(
        self, case: Case, release: Release, like: Lock | None = None, *, newest: bool = False
    ) -> TriedRelease:
        """With the packages of `like`; else with the first set of packages on which it runs."""
        label = f"{release.package} {release.version}" + (f", like {like.version}" if like else "")
        with self._progress.task(label) as own:
            tried: list[Attempt] = []
            locks = self._locks(case, release, newest, own)
            for lock in [self._lock(release, like, like.python_series, own)] if like else locks:
                if isinstance(lock, BuildError):
                    tried.append(unbuildable(lock))
                elif all(one.lock != lock for one in tried):
                    pin = Pin(case, release.version, lock)
                    tried.append(self._versions.case_at(pin, case.variants[REPORTED], own))
                if tried[-1].run.status not in ("crashed", "unbuildable"):
                    break
            found = next((one for one in reversed(tried) if one.lock), tried[0])
            if (label, found.text) not in self._said:
                own.say(found.text.partition("\n")[0])
            self._said.add((label, found.text))
        return TriedRelease(**vars(found), release=release)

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
        python = None if is_interpreter(release.package) else self._reported.python_series
        ways = [(self._reported, python), (None, python)][:: -1 if newest else 1]
        ways += [(self._reported, None), (None, None)]
        for like, wanted in ways[:1] if release.source_only else ways:  # a build is slow
            yield self._lock(release, like, wanted, progress)

    def _lock(
        self, release: Release, like: Lock | None, python: str | None, progress: Progress
    ) -> Lock | BuildError:
        request = self._request
        wanted = {"requirements": [] if like else request.requirements, "without": request.without}
        try:
            return self._versions.lock(
                release, progress, like=like, python=python, build=request.build, **wanted
            )
        except Unanswered:  # the next way would measure other dependencies
            raise
        except BuildError as error:
            return error
