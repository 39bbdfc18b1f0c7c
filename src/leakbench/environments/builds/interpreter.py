"""The Python that `--python` and `--with` ask for."""

import datetime
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement

from leakbench.catalog.lock import Request, digest
from leakbench.environments.builds import dependencies, layers, python_info
from leakbench.environments.builds.dependencies import Resolution
from leakbench.environments.builds.fetched_python import fetched
from leakbench.environments.builds.named_releases import Named, look_up
from leakbench.environments.cache import Cache, resolved_names
from leakbench.environments.cache.manifest import sha256
from leakbench.environments.indexes import date_warnings, pypi
from leakbench.environments.indexes.configured import origins
from leakbench.environments.indexes.resolver_requests import days_to_try
from leakbench.environments.indexes.solver import Found, Solver, exact_versions, is_past
from leakbench.errors import LeakbenchError, Unanswered, Unresolvable
from leakbench.progress import SILENT, Progress

FREE_THREADED = (
    "a free-threaded Python keeps its objects where malloc cannot count them;"
    " use a build with the GIL, such as --python 3.13."
)
_OLDEST = (3, 8)
_VERSION = re.compile(r"(\d+)\.(\d+)(\.\d+)?")
_REMOTE = ("http://", "https://", "git+")


class Prepared(NamedTuple):
    python: Path  # with requirements, the path changes with anything that its layer holds
    substitutions: Sequence[str]  # how it differs from what was asked for; the answer must say so


class _Answer(Struct, frozen=True):
    """What the requirements came to."""

    layer: layers.Layer
    other_python: str | None
    substitutions: list[str]
    settled: bool  # no later release or commit can change it


@dataclass(frozen=True)
class Interpreter:
    """Its names are resolved at its first use, and then stay: make one for each command."""

    python: str | None = None  # a version to fetch, a path, or None for leakbench's own
    # These go into a cached layer over the interpreter, and hide its own versions of them.
    requirements: Sequence[str] = ()
    as_of: datetime.date | None = None
    # That of the code under test, where it is no release that `requirements` name.
    day: datetime.date | None = None
    _answers: dict[str, _Answer] = field(default_factory=dict, init=False, compare=False)
    _warned: set[str] = field(default_factory=set, init=False, compare=False)

    @property
    def is_own(self) -> bool:
        """Whether the user has named one, which has packages of its own."""
        return self.python is not None and not _VERSION.fullmatch(self.python)

    @contextmanager
    def executable(self, cache: Cache, progress: Progress = SILENT) -> Iterator[Path]:
        with self.prepared(cache, progress) as prepared:
            yield prepared.python

    @contextmanager
    def prepared(self, cache: Cache, progress: Progress = SILENT) -> Iterator[Prepared]:
        """Held for the block. Raises LeakbenchError, or BuildError."""
        python, wanted = self.python, [_requirement(text) for text in self.requirements]
        with ExitStack() as stack:
            if python is None:
                ready = Prepared(Path(sys.executable), [])
            elif version := _VERSION.fullmatch(python):
                _require_recent((int(version[1]), int(version[2])), python)
                ready = Prepared(*stack.enter_context(fetched(python, cache, progress)))
            elif _VERSION.fullmatch(python.removesuffix("t")):
                raise LeakbenchError(f"--python {python}: {FREE_THREADED}")
            else:
                ready = Prepared(_located(python), [])
            if wanted:
                layering = _Layering(self, ready.python, wanted, stack, cache, progress)
                top = layering.prepared(self._answers)
                ready = Prepared(top.python, [*ready.substitutions, *top.substitutions])
            for text in ready.substitutions:
                if text not in self._warned:
                    self._warned.add(text)
                    progress.warn(text)
            yield ready


@dataclass(frozen=True)
class _Layering:
    asked: Interpreter
    base: Path
    wanted: Sequence[Requirement]
    stack: ExitStack
    cache: Cache
    progress: Progress

    def prepared(self, answers: dict[str, _Answer]) -> Prepared:
        """`answers` are those of this command."""
        asked, described = self.asked, python_info.describe(self.base)
        files = [sha256(Path(text)).hex() for text in asked.requirements if _is_wheel(text)]
        options = [list(map(str, self.wanted)), files, asked.python, asked.as_of, asked.day]
        question = digest([options, str(self.base), described, origins()])
        if question in answers:
            with suppress(layers.Gone):
                return self._again(answers[question])
        try:
            answers[question], ready = self._anew(described.minor)
        except Unanswered:
            last = resolved_names.recall(question, _Answer, self.cache)
            if last and last.settled:
                words = "the index did not answer, so the packages are those of the last run"
                last = _Answer(last.layer, last.other_python, [*last.substitutions, words], True)
                with suppress(layers.Gone):
                    ready, answers[question] = self._again(last), last
                    return ready
            raise
        resolved_names.keep(question, answers[question], self.cache)
        return ready

    def _again(self, answer: _Answer) -> Prepared:
        words: list[str] = []
        python = self.stack.enter_context(layers.again(answer.layer, self.cache, self.progress))
        if answer.other_python:
            base, words = self._fetched(answer.other_python)
            if python.resolve() != base.resolve():
                raise layers.Gone("its Python has moved on.")
        return Prepared(python, [*words, *answer.substitutions])

    def _anew(self, minor: str) -> tuple[_Answer, Prepared]:
        base, of_python = self.base, list[str]()
        named = self._named(minor)
        if other := None if self.asked.python else named.other_python(minor):
            self.progress.say(f"using Python {other}, for which there are wheels")
            (base, of_python), minor = self._fetched(other), other
        request, resolution = self._resolve(base, minor, named)
        words = [*self._dating(request, resolution, named), *resolution.substitutions]
        settled = all(_is_settled(one, request) for one in resolution.found)
        if pypi.is_offline() and not settled:
            words.append("UV_OFFLINE is set, so a newer release or commit may have been missed")
        if request.as_of:
            self.progress.say(
                f"the other packages are those of {request.as_of}; --as-of chooses another day"
            )
        what = ", ".join(self.asked.requirements)
        made = layers.made(base, resolution, what, self.cache, self.progress)
        layer, python = self.stack.enter_context(made)
        return _Answer(layer, other, words, settled), Prepared(python, [*of_python, *words])

    def _named(self, minor: str) -> Named:
        try:
            return look_up(self._applying(minor))
        except Unanswered:
            # uv has ways to log in that the listing lacks, and fails by itself if it must.
            if self.asked.as_of and self.asked.python:
                return Named()
            raise

    def _applying(self, minor: str) -> list[str]:
        """The requirements that hold for that Python, without their markers."""
        python = {"python_version": minor, "python_full_version": f"{minor}.99"}
        applying = [one for one in self.wanted if not one.marker or one.marker.evaluate(python)]
        plain = [Requirement(str(one)) for one in applying]
        for one in plain:
            one.marker = None
        return list(map(str, plain))

    def _resolve(self, base: Path, minor: str, named: Named) -> tuple[Request, Resolution]:
        """On the first day that works. Only a conflict, or a lack of wheels, leads to the next."""
        asked = self.asked
        own = days_to_try(asked.day, minor) if asked.day else named.days(minor)
        *earlier, last = [asked.as_of] if asked.as_of else [*filter(is_past, own), None]
        solver = Solver(base, self.cache, self.progress, portable=False)

        def on(day: datetime.date | None) -> tuple[Request, Resolution]:
            request = Request(pypi=self._applying(minor), as_of=day)
            exact = exact_versions(request)
            # Old sources seldom build today, and a later day may have wheels.
            resolving = dependencies.resolved(
                request, solver, insist=lambda name: day == last or name in exact
            )
            return request, self.stack.enter_context(resolving)

        for day in earlier:
            with suppress(Unresolvable):
                return on(day)
        return on(last)

    def _dating(self, request: Request, resolution: Resolution, named: Named) -> list[str]:
        found, asked = resolution.found, self.asked
        if day := asked.as_of or asked.day:
            subject = date_warnings.Subject(
                "--as-of" if asked.as_of else "the code under test", day
            )
            return date_warnings.of_dependencies(found, request, subject) if is_past(day) else []
        if not (oldest := named.oldest):
            return []
        subject = date_warnings.Subject(f"{oldest.package} {oldest.version}", oldest.date)
        words = date_warnings.of_dependencies(found, request, subject)
        if oldest.date and len(found) > len(named.releases):
            words += [
                f"the index gives no date for {one.package} {one.version}, so its dependencies"
                f" follow the day of {subject.name}"
                for one in named.releases
                if not one.date
            ]
        return words

    def _fetched(self, version: str) -> tuple[Path, list[str]]:
        return self.stack.enter_context(fetched(version, self.cache, self.progress))


def _is_settled(found: Found, request: Request) -> bool:
    if found.kind == "address":
        return found.requirement.startswith(f"{found.name} @ file:")
    return found.name in exact_versions(request) or bool(found.uploaded and is_past(request.as_of))


def _is_wheel(text: str) -> bool:
    return text.endswith(".whl") and os.path.isfile(text)


def _requirement(text: str) -> Requirement:
    path = Path(text).absolute()
    spelt = f"{path.name.partition('-')[0]} @ {path.as_uri()}" if _is_wheel(text) else text
    with suppress(InvalidRequirement):
        requirement = Requirement(spelt)
        # A folder's content can change under uv's cache, which would then measure old code.
        if _is_wheel(text) or not requirement.url or requirement.url.startswith(_REMOTE):
            return requirement
    raise LeakbenchError(
        f"--with '{text}' is neither a requirement, such as numpy==2.4.0, nor a wheel file."
        " For a source folder, install it in a virtual environment and pass that as --python."
    )


def _require_recent(version: tuple[int, ...], name: str) -> None:
    if version < _OLDEST:
        raise LeakbenchError(f"--python {name} is too old; workloads need Python 3.8 or later.")


def _located(python: str) -> Path:
    """Links stay as they are: following one would leave its virtual environment."""
    named = Path(python).expanduser()
    found = shutil.which(named / "bin/python" if named.is_dir() else os.path.expanduser(python))
    if not found:
        raise LeakbenchError(
            f"--python '{python}' is neither a version, such as 3.12, nor an executable file."
        )
    path = Path(found).absolute()
    _require_recent(python_info.describe(path).version, python)
    return path
