"""A user's workload file, run at any release or commit as `check` would run it."""

import copy
import datetime
import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import Self

from msgspec.structs import replace
from packaging.utils import canonicalize_name, parse_wheel_filename

from leakbench import wording
from leakbench.catalog.lock import Build, Lock
from leakbench.environments.builds import layers
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.builds.interpreter import Interpreter
from leakbench.environments.builds.releases import source_wheel
from leakbench.environments.builds.source import commit_wheels
from leakbench.environments.builds.source.source_tree import is_compiled
from leakbench.environments.builds.source.wheel_build import Built
from leakbench.environments.indexes.python_releases import is_interpreter
from leakbench.environments.indexes.resolver_requests import exact_pin, python_of_the_day
from leakbench.errors import LeakbenchError
from leakbench.measuring.origins import site_folders
from leakbench.measuring.runtimes.python import Python
from leakbench.measuring.workload import Workload
from leakbench.progress import Progress
from leakbench.results.outcome import outcome_of
from leakbench.tasks.bisect.compare import Answer, growth_answer
from leakbench.tasks.bisect.isolation import isolated, package_versions, requiring_its_import
from leakbench.tasks.bisect.journal import Attempt, Journal
from leakbench.tasks.bisect.span import Commits, Releases, Span
from leakbench.tasks.check.leaks import check_run
from leakbench.trace import Run


class FileTarget:
    def __init__(
        self,
        workload: Workload,
        span: Span,
        journal: Journal,
        interpreter: Interpreter,
        budget: float,
        max_memory: int,
        build: Build,
    ) -> None:
        self._workload, self._span, self._journal = workload, span, journal
        self._file, self._as_of = workload.file.absolute(), interpreter.as_of
        self._python, self._requirements = interpreter.python, interpreter.requirements
        self._build, self.note = build, ""
        self._budget, self._max_memory = budget, max_memory
        # An interpreter of the user's own keeps its packages; only the one under test is swapped.
        self._own = interpreter.is_own
        self.package = span.releases[span.old].package if isinstance(span, Releases) else ""
        if is_interpreter(self.package) and self._python:
            raise LeakbenchError("the package under test is Python itself; leave --python out.")
        # Compiled code works only with the Python and the NumPy of its time.
        self._dated: datetime.date | None = None
        if isinstance(span, Commits) and any(map(is_compiled, span.repository.files(span.new))):
            self._dated = span.commit(span.new).date
            then = python_of_the_day(span.commit(span.old).date)
            if self._python is None and int(then.partition(".")[2]) < sys.version_info.minor:
                self._python, self.note = then, f", on Python {then}"

    def attempt(self, version: str, progress: Progress) -> Attempt:
        """Raises BuildError."""
        span, script = self._span, self._workload.script
        key: list[object] = [str(self._file), os.getcwd(), self._budget, self._max_memory]
        key += [
            Python.probe_version,
            script and [script.args, script.line, script.outer, script.contained],
        ]
        if isinstance(span, Releases) and not self._own:
            lock = self._lock(span, version, progress)
            run = partial(self._run_locked, lock, span.releases[version].package, progress)
            attempt = self._journal.attempt([*key, lock.digest()], run, self._workload)
        else:
            attempt = self._attempt_layered(version, key, progress)
        self.package = attempt.package or self.package  # a commit's is known only once built
        self._workload = self._workload.stepped_as(attempt.run)  # the same loop at every version
        return attempt

    def judge(self, run: Run) -> tuple[Answer | None, str]:
        outcome = outcome_of(run)
        text = f"{outcome.verdict}: {wording.verdict(outcome)}"
        if outcome.of_another_version:
            return None, f"no answer: {outcome.unseen}"
        if outcome.grows is False:
            text = f"no lasting growth ({text})"
        return growth_answer(outcome), text

    def has_result(self, version: str) -> bool:
        return False

    def tools(self, version: str, progress: Progress) -> dict[str, str]:
        with (
            Interpreter(self._python).executable(self._journal.cache, progress) as python,
            self._built(version, python, progress) as built,
        ):
            return built.tools.versions()

    def holding(self, day: datetime.date) -> Self:
        held = copy.copy(self)
        held._build = self._build.over(Build(as_of=day))
        return held

    def _built(
        self, version: str, python: Path, progress: Progress
    ) -> AbstractContextManager[Built]:
        span, cache = self._span, self._journal.cache
        assert isinstance(span, Commits)
        pins = filter(None, map(exact_pin, self._named()))
        beside = (package_versions(python) if self._own else {}) | dict(pins)
        commit = span.commit(version)
        return commit_wheels.built(
            span.repository, commit, self._build, python, cache, progress, beside=beside
        )

    def _named(self) -> list[str]:
        return [text for text in self._requirements if not text.endswith(".whl")]

    def _lock(self, span: Releases, version: str, progress: Progress) -> Lock:
        """Like OLD wherever that fits, so that little else differs."""
        like = None if version == span.old else self._lock(span, span.old, progress)
        release = span.releases[version]
        return self._journal.lock(
            release, like, progress, self._python, self._requirements, self._build, self._as_of
        )

    def _run_locked(self, lock: Lock, package: str, progress: Progress) -> Attempt:
        with environment(lock, self._journal.cache, progress) as prefix:
            run = self._check(prefix / "bin/python", package, None, progress)
        return _attempt(run, lock.versions(), package, lock.substitutions)

    def _attempt_layered(self, version: str, key: list[object], progress: Progress) -> Attempt:
        """It is built first, as only then is it known what its names mean today."""
        span, cache = self._span, self._journal.cache
        with ExitStack() as stack:
            base = stack.enter_context(Interpreter(self._python).executable(cache, progress))
            if isinstance(span, Commits):
                wheel = stack.enter_context(self._built(version, base, progress)).wheel
                package, wanted = str(parse_wheel_filename(wheel.name)[0]), str(wheel)
            else:
                release = span.releases[version]
                package, wanted = release.package, f"{release.package}=={version}"
                if release.source_only:
                    made = source_wheel(release, base, cache, progress, self._build)
                    wanted = str(stack.enter_context(made))
            alone, added = None, [*self._requirements]
            if self._own:
                alone = stack.enter_context(layers.alone(wanted, base, cache, progress))
            else:
                added.append(wanted)
            today = datetime.datetime.now(datetime.UTC).date()
            day = None if self._own else self._dated or today
            python, substitutions = stack.enter_context(
                Interpreter(self._python, added, self._as_of, day).prepared(cache, progress)
            )

            def run() -> Attempt:
                found = self._check(python, package, alone, progress)
                return _attempt(found, package_versions(python), package, substitutions)

            # A layer's folder is named by all in it. Installing into the user's touches theirs.
            key = [*key, version, str(python), str(alone)]
            return self._journal.attempt(key, run, self._workload, site_folders(base.parent.parent))

    def _check(self, python: Path, package: str, alone: Path | None, progress: Progress) -> Run:
        cache = self._journal.cache
        with isolated(python, self._workload, package, alone) as workload:
            run = check_run(python, workload, self._budget, self._max_memory, cache, progress)
        return requiring_its_import(run)


def _attempt(
    run: Run, versions: dict[str, str], package: str, substitutions: Sequence[str]
) -> Attempt:
    run = replace(run, substitutions=list(substitutions))
    versions.pop(canonicalize_name(package), None)
    return Attempt(run, versions, package=package)
