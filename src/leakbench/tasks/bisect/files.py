"""A user's workload file, run at any release or commit as `check` would run it."""

import os
import re
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from packaging.utils import canonicalize_name, parse_wheel_filename

from leakbench.catalog.lock import Lock, digest
from leakbench.environments import source
from leakbench.environments.build import environment
from leakbench.environments.interpreter import interpreter
from leakbench.environments.pypi import run_uv
from leakbench.measuring.runtimes.python import Python
from leakbench.progress import Progress
from leakbench.tasks.bisect.compare import Answer, growth_answer
from leakbench.tasks.bisect.isolation import isolated_launch, local_inputs, package_versions
from leakbench.tasks.bisect.journal import Attempt, Journal
from leakbench.tasks.bisect.span import Commits, Releases, Span
from leakbench.tasks.check import check_workload
from leakbench.trace import Run
from leakbench.units import format_quantity
from leakbench.verdict.finding import find

_UNITS = {"fds": "descriptors", "threads": "threads", "gpu": "bytes", "memory": "bytes"}


class FileTarget:
    note = ""

    def __init__(
        self,
        file: Path,
        span: Span,
        journal: Journal,
        python: str | None,
        requirements: tuple[str, ...],
        budget: float,
        max_memory: int,
    ) -> None:
        self._file, self._span, self._journal = file.absolute(), span, journal
        self._python, self._requirements = python, requirements
        self._budget, self._max_memory = budget, max_memory
        # An interpreter of the user's own keeps its packages; only the one under test is swapped.
        self._own = python is not None and not re.fullmatch(r"\d+\.\d+(\.\d+)?", python)

    def attempt(self, version: str, progress: Progress) -> Attempt:
        """Raises BuildError."""
        span = self._span
        inputs = local_inputs(self._file)
        words = set(re.findall(r"\w+", self._file.read_text(errors="replace")))
        variables = {name: os.environ[name] for name in (words & os.environ.keys()) - {"_"}}
        key: list[object] = [str(self._file), variables, self._budget, Python.probe_version]
        if isinstance(span, Releases) and not self._own:
            lock = self._lock(span, version, progress)
            package = span.releases[version].package
            run = partial(self._run_locked, lock, package, progress)
            key += [lock.digest()]
        else:
            with interpreter(self._python, (), self._journal.cache, progress) as python:
                # Installing or removing a package touches its folder.
                inputs += python.parent.parent.glob("lib/*/site-packages")
            inputs += [
                Path(text).absolute() for text in self._requirements if text.endswith(".whl")
            ]
            run = partial(self._run_layered, version, progress)
            name = span.releases[version].package if isinstance(span, Releases) else None
            key += [name, version, str(python), self._requirements]
        return self._journal.attempt(key, run, inputs)

    def answer(self, run: Run) -> Answer | None:
        return growth_answer(run)

    def describe(self, run: Run) -> str:
        finding = find(run)
        if finding is None or finding.verdict == "inconclusive":
            return f"inconclusive after {run.steps:,} steps; a larger --budget may settle it"
        if finding.resource is None:
            return f"no lasting growth in {run.steps:,} steps ({finding.verdict})"
        return f"growing by {format_quantity(finding.growth.rate, _UNITS[finding.resource])}/step"

    def _lock(self, span: Releases, version: str, progress: Progress) -> Lock:
        """Like OLD wherever that fits, so that little else differs."""
        like = None if version == span.old else self._lock(span, span.old, progress)
        release = span.releases[version]
        return self._journal.lock(release, like, progress, self._python, self._requirements)

    def _run_locked(self, lock: Lock, package: str, progress: Progress) -> Attempt:
        with environment(lock, self._journal.cache, progress) as prefix:
            run = self._check(prefix / "bin/python", package, None, progress)
        return _attempt(run, lock.versions(), package)

    def _run_layered(self, version: str, progress: Progress) -> Attempt:
        span, cache = self._span, self._journal.cache
        with ExitStack() as stack:
            base = stack.enter_context(interpreter(self._python, (), cache, progress))
            if isinstance(span, Commits):
                date = span.commit(version).date
                built = source.wheel(span.repository, version, date, base, cache, progress)
                wheel = stack.enter_context(built)
                package, wanted = str(parse_wheel_filename(wheel.name)[0]), str(wheel)
            else:
                package = span.releases[version].package
                wanted = f"{package}=={version}"

            def install(folder: Path) -> None:
                add = ["pip", "install", f"--python={base}", "--no-deps", "--target=.", wanted]
                run_uv(add, folder, cache, progress, f"installing {package}")

            alone, added = None, [*self._requirements]
            if self._own:
                key = f"alone-{digest([wanted, str(base.resolve())])}"
                alone = stack.enter_context(cache.built(key, install, progress))
            else:
                added.append(wanted)
            python = stack.enter_context(interpreter(self._python, added, cache, progress))
            run = self._check(python, package, alone, progress)
            return _attempt(run, package_versions(python), package)

    def _check(self, python: Path, package: str, alone: Path | None, progress: Progress) -> Run:
        with isolated_launch(python, self._file, package, alone, self._journal.cache) as launch:
            return check_workload(launch, self._budget, self._max_memory, progress)


def _attempt(run: Run, versions: dict[str, str], package: str) -> Attempt:
    versions.pop(canonicalize_name(package), None)
    return Attempt(run, versions)
