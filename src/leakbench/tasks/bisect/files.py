"""A user's workload file, run at any release or commit as `check` would run it."""

import datetime
import sys
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path

from packaging.utils import parse_wheel_filename

from leakbench.catalog.lock import Build, Lock
from leakbench.environments.builds import layers, python_info
from leakbench.environments.builds.interpreter import Interpreter
from leakbench.environments.builds.source import archives, commit_wheels
from leakbench.environments.builds.source.source_tree import is_compiled
from leakbench.environments.builds.source.wheel_build import Built
from leakbench.environments.indexes.python_releases import is_interpreter
from leakbench.environments.indexes.resolver_requests import exact_pin, python_of_the_day
from leakbench.errors import LeakbenchError
from leakbench.measuring.workload import Workload
from leakbench.progress import Progress
from leakbench.tasks.bisect.bisection import Target
from leakbench.tasks.bisect.span import Commits, Releases, Span
from leakbench.tasks.versions.attempt import Attempt
from leakbench.tasks.versions.service import Versions


class FileTarget(Target):
    def __init__(
        self, workload: Workload, asked: Interpreter, build: Build, span: Span, versions: Versions
    ) -> None:
        self._workload, self._span, self._versions = workload, span, versions
        self._python, self._requirements = asked.python, asked.requirements
        self._as_of, self._build = asked.as_of, build
        # An interpreter of the user's own keeps its packages; only the one under test is swapped.
        self._own = asked.is_own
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
        if isinstance(self._span, Releases) and not self._own:
            lock = self._lock(self._span, version, progress)
            attempt = self._versions.file_at(self._workload, self.package, lock, progress)
        else:
            attempt = self._attempt_layered(version, progress)
        self._workload = self._workload.stepped_as(attempt.run)  # the same loop at every version
        return attempt

    def tools(self, version: str, progress: Progress) -> dict[str, str]:
        with (
            Interpreter(self._python).executable(self._versions.cache, progress) as python,
            self._built(version, python, progress) as built,
        ):
            return built.tools.versions()

    def _built(
        self, version: str, python: Path, progress: Progress
    ) -> AbstractContextManager[Built]:
        span, cache = self._span, self._versions.cache
        assert isinstance(span, Commits)
        beside = python_info.package_versions(python) if self._own else {}
        beside |= dict(filter(None, map(exact_pin, self._requirements)))
        commit = span.commit(version)
        return commit_wheels.built(
            span.repository, commit, self._build, python, cache, progress, beside=beside
        )

    def _lock(self, span: Releases, version: str, progress: Progress) -> Lock:
        """Like OLD wherever that fits, so that little else differs."""
        like = None if version == span.old else self._lock(span, span.old, progress)
        wanted = {"python": self._python, "requirements": self._requirements, "as_of": self._as_of}
        release = span.releases[version]
        return self._versions.lock(release, progress, like=like, build=self._build, **wanted)

    def _attempt_layered(self, version: str, progress: Progress) -> Attempt:
        """It is built first, as only then is it known what its names mean today."""
        span, cache = self._span, self._versions.cache
        with ExitStack() as stack:
            base = stack.enter_context(Interpreter(self._python).executable(cache, progress))
            if isinstance(span, Commits):
                wheel = stack.enter_context(self._built(version, base, progress)).wheel
                # A commit's package is known only once it is built.
                self.package, wanted = str(parse_wheel_filename(wheel.name)[0]), str(wheel)
            else:
                release = span.releases[version]
                wanted = f"{release.package}=={version}"
                if release.source_only:
                    made = archives.first_build(release, self._build, base, cache, progress)
                    built = stack.enter_context(made)
                    for text in built.substitutions:
                        progress.warn(text)
                    wanted = str(built.wheel)
            alone, added = None, [*self._requirements]
            if self._own:
                alone = stack.enter_context(layers.alone(wanted, base, cache, progress))
            else:
                added.append(wanted)
            today = datetime.datetime.now(datetime.UTC).date()
            day = None if self._own else self._dated or today
            layered = Interpreter(self._python, added, self._as_of, day)
            ready = stack.enter_context(layered.prepared(cache, progress))
            workload = replace(self._workload, installed_in=alone)
            return self._versions.file_on(workload, self.package, version, ready, base, progress)
