"""One bisection, from measuring the ends to what can be said."""

import copy
import datetime
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Literal, Self

from leakbench.catalog.lock import Build, Moved, moved
from leakbench.errors import BuildError
from leakbench.progress import Progress
from leakbench.tasks.bisect.compare import differ, like_new
from leakbench.tasks.bisect.search import search
from leakbench.tasks.bisect.span import Span
from leakbench.tasks.versions.attempt import Answer, Attempt, unbuildable

Ending = Literal["found", "range", "gradual", "ends-agree", "end-unmeasured", "build-tools"]


class Target(ABC):
    """What is bisected: a workload file, or a case."""

    package: str
    note = ""  # on what it runs, where the user may not expect that
    _build: Build

    @abstractmethod
    def attempt(self, version: str, progress: Progress) -> Attempt:
        """Raises BuildError."""

    @abstractmethod
    def tools(self, version: str, progress: Progress) -> dict[str, str]:
        """The versions of what builds this commit. Raises BuildError."""

    def has_result(self, version: str) -> bool:
        """Whether `leakbench run` has measured this release here."""
        return False

    def holding(self, day: datetime.date) -> Self:
        """The same, with commits built by the tools of that day, unless the user chose a day."""
        held = copy.copy(self)
        held._build = self._build.over(Build(as_of=day))
        return held


@dataclass(frozen=True, kw_only=True)
class Tried(Attempt):
    version: str


@dataclass(frozen=True)
class Retooled:
    """A first search ended at `version`, where the build tools made the change, not the commit."""

    version: str
    moved: list[Moved]
    held: datetime.date  # the rest was built with the tools of this day
    measured: list[Tried]  # by the first search


@dataclass(frozen=True)
class Disagreement:
    """A commit built from source, and the wheel released from it, which behaves otherwise."""

    source: Tried
    wheel: Tried
    tools: dict[str, str]


@dataclass(frozen=True)
class Bisection:
    outcome: Ending
    span: Span
    measured: dict[str, Tried]  # in the order of measuring
    suspects: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    moved: list[Moved] = field(default_factory=list)  # other packages, across the boundary
    tools: list[Moved] = field(default_factory=list)  # and those that built the commits
    retooled: Retooled | None = None
    disagreements: list[Disagreement] = field(default_factory=list)

    @property
    def first_changed(self) -> str | None:
        return self.suspects[0] if self.outcome == "found" else None


def bisect(target: Target, span: Span, progress: Progress) -> Bisection:
    measured: dict[str, Tried] = {}

    def ask(version: str) -> Answer | None:
        measured[version] = try_version(target, version, span.label(version), progress)
        return measured[version].answer

    old = ask(span.old)
    new = ask(span.new) if old else None
    if not old or not new:
        return Bisection("end-unmeasured", span, measured)
    if not differ(old, new):
        return Bisection("ends-agree", span, measured)

    def changed(version: str) -> bool | None:
        answer = ask(version)
        return like_new(answer, old, new) if answer else None

    boundary = search(span.parents, span.old, span.new, changed)
    head, *before = (measured[v].answer for v in (boundary.suspects[-1], *boundary.unchanged))
    outcome: Ending = "found" if len(boundary.suspects) == 1 else "range"
    # Some version always crosses the line between the ends, even if none changes much.
    if not all(head and answer and differ(head, answer) for answer in before):
        outcome = "gradual"
    sides = [measured[v].versions for v in (*boundary.unchanged[:1], boundary.suspects[-1])]
    others = moved(sides[0], sides[-1], target.package)
    return Bisection(outcome, span, measured, boundary.suspects, boundary.unchanged, others)


def try_version(target: Target, version: str, label: str, progress: Progress) -> Tried:
    with progress.task(label) as own:
        try:
            attempt = target.attempt(version, own)
        except BuildError as error:
            attempt = unbuildable(error)
        own.say(attempt.text.partition("\n")[0] + " (measured earlier)" * attempt.reused)
    return Tried(**vars(attempt), version=version)
