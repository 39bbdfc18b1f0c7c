"""Locks a release, and runs a case or a user's file at it, unless the journal has that already."""

import datetime
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec

from leakbench.catalog import Case, Pin, Variant
from leakbench.catalog.lock import Build, Lock
from leakbench.environments.build import environment
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import origins
from leakbench.environments.interpreter import Prepared
from leakbench.environments.releases import Release, lock_release
from leakbench.errors import BuildError
from leakbench.measuring.runtimes.python import Python
from leakbench.measuring.workload import Limits, Workload
from leakbench.progress import Progress
from leakbench.results.freshness import fingerprint
from leakbench.results.machine import describe_machine, machine_name
from leakbench.results.store import Store
from leakbench.tasks.check.leaks import check_run
from leakbench.tasks.run.pins import measure, trace_of
from leakbench.tasks.versions import attempt
from leakbench.tasks.versions.attempt import Attempt
from leakbench.tasks.versions.isolation import isolated, package_versions, requiring_its_import
from leakbench.tasks.versions.journal import Journal
from leakbench.trace import Machine, Run, Trace


@dataclass(frozen=True)
class FileCheck:
    """A user's file, to be run as `check` would run it, and the package under test."""

    workload: Workload
    package: str
    limits: Limits

    @property
    def key(self) -> list[object]:
        script = self.workload.script
        stepping = script and [script.args, script.line, script.outer, script.contained]
        where = [str(self.workload.file.absolute()), os.getcwd()]
        return [where, stepping, self.package, self.limits, Python.probe_version]


class Versions:
    def __init__(self, *, fresh: bool = False) -> None:
        """With `fresh`, no earlier run is used again."""
        self.cache = Cache()
        self._journal = Journal(self.cache, fresh)

    @cached_property
    def machine(self) -> Machine:
        return describe_machine(machine_name())

    def lock(
        self,
        release: Release,
        like: Lock | None,
        progress: Progress,
        python: str | None = None,
        requirements: Sequence[str] = (),
        build: Build | None = None,
        as_of: datetime.date | None = None,
        without: Sequence[str] = (),
    ) -> Lock:
        """Raises BuildError."""

        def resolve() -> Lock:
            progress.say("resolving")
            return lock_release(
                release,
                self.cache,
                requirements=requirements,
                without=without,
                python=python,
                like=like,
                build=build,
                as_of=as_of,
                progress=progress,
            )

        key = [release.package, release.version, like, python, requirements, build or Build()]
        return self._journal.lock([key, as_of, origins(), *without], resolve)

    def case_at(
        self, pin: Pin, variant: Variant, progress: Progress, stored_under: Sequence[Case] = ()
    ) -> Attempt:
        """The results of the cases in `stored_under` may stand for the run."""
        trace, reused = self.stored(pin, variant, stored_under), True
        if trace is None:
            run, reused = self._journal.run(
                [fingerprint(pin, variant), self.machine],
                lambda: measure(pin, variant, self.machine, self.cache, progress).run,
            )
            trace = trace_of(pin, variant, self.machine, run)
        found, lock = attempt.of_case(pin, variant, trace), pin.lock_for(variant)
        return replace(found, lock=lock, versions=lock.versions(), reused=reused)

    def stored(self, pin: Pin, variant: Variant, cases: Sequence[Case]) -> Trace | None:
        """What `run` or asv has stored of the same packages and workload, on this machine."""
        for case in () if self._journal.fresh else cases:
            good, _ = Store.at().load(self.machine.name, Pin(case, pin.name, pin.lock), variant)
            if good and good.trace.fingerprint == fingerprint(pin, variant):
                return good.trace
        return None

    def file_at(self, check: FileCheck, lock: Lock, progress: Progress) -> Attempt:
        def measure() -> Run:
            with environment(lock, self.cache, progress) as prefix:
                ready = Prepared(prefix / "bin/python", lock.substitutions)
                return self._check(check, ready, None, progress)

        try:
            run, reused = self._journal.run([check.key, lock.digest()], measure, check.workload)
        except BuildError as error:
            return replace(attempt.unbuildable(error), lock=lock)
        return replace(attempt.of_file(run), lock=lock, versions=lock.versions(), reused=reused)

    def file_on(
        self,
        check: FileCheck,
        version: str,
        ready: Prepared,
        alone: Path | None,
        beneath: Sequence[Path],
        progress: Progress,
    ) -> Attempt:
        """On a layer over the packages in `beneath`. Raises BuildError.

        `alone` is the folder with the package under test, if the layer lacks it.
        """
        # A layer's folder is named by all in it. Installing into the user's touches theirs.
        run, reused = self._journal.run(
            [check.key, version, str(ready.python), str(alone)],
            lambda: self._check(check, ready, alone, progress),
            check.workload,
            beneath,
        )
        return replace(attempt.of_file(run), versions=package_versions(ready.python), reused=reused)

    def _check(
        self, check: FileCheck, ready: Prepared, alone: Path | None, progress: Progress
    ) -> Run:
        python, limits = ready.python, check.limits
        with isolated(python, check.workload, check.package, alone) as own:
            run = check_run(python, own, limits.budget, limits.max_memory, self.cache, progress)
        run = requiring_its_import(run)
        return msgspec.structs.replace(run, substitutions=list(ready.substitutions))
