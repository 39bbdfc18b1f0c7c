"""One bisection, from measuring the ends to what can be said."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, Protocol

from leakbench.errors import BuildError
from leakbench.progress import Progress
from leakbench.tasks.bisect.compare import Answer, differ, like_new
from leakbench.tasks.bisect.journal import Attempt
from leakbench.tasks.bisect.search import search
from leakbench.tasks.bisect.span import Span
from leakbench.trace import Run

Outcome = Literal["found", "range", "gradual", "ends-agree", "end-unmeasured"]


class Target(Protocol):
    """What is bisected: a workload file, or a case."""

    def attempt(self, version: str, progress: Progress) -> Attempt: ...
    def answer(self, run: Run) -> Answer | None: ...
    def describe(self, run: Run) -> str: ...


@dataclass(frozen=True)
class Measured:
    version: str
    attempt: Attempt
    answer: Answer | None
    text: str


@dataclass(frozen=True)
class Bisection:
    outcome: Outcome
    measured: dict[str, Measured]  # in the order of measuring
    suspects: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)

    @property
    def first_changed(self) -> str | None:
        return self.suspects[0] if self.outcome == "found" else None


def bisect(
    target: Target, span: Span, task: Callable[[str], AbstractContextManager[Progress]]
) -> Bisection:
    """`task` gives the progress display for the version of that label."""
    measured: dict[str, Measured] = {}

    def ask(version: str) -> Answer | None:
        with task(span.label(version)) as progress:
            one = measured[version] = _measure(target, version, progress)
            earlier = " (measured earlier)" if one.attempt.reused else ""
            progress.say(one.text.partition("\n")[0] + earlier)
        return one.answer

    old = ask(span.old)
    new = ask(span.new) if old else None
    if not old or not new:
        return Bisection("end-unmeasured", measured)
    if not differ(old, new):
        return Bisection("ends-agree", measured)

    def changed(version: str) -> bool | None:
        answer = ask(version)
        return like_new(answer, old, new) if answer else None

    boundary = search(span.parents, span.old, span.new, changed)
    head, *before = (measured[v].answer for v in (boundary.suspects[-1], *boundary.unchanged))
    outcome: Outcome = "found" if len(boundary.suspects) == 1 else "range"
    # Some version always crosses the line between the ends, even if none changes much.
    if not all(head and answer and differ(head, answer) for answer in before):
        outcome = "gradual"
    return Bisection(outcome, measured, boundary.suspects, boundary.unchanged)


def _measure(target: Target, version: str, progress: Progress) -> Measured:
    try:
        attempt = target.attempt(version, progress)
    except BuildError as error:
        attempt = Attempt(Run(status="unbuildable", reason=str(error)))
    run = attempt.run
    answer = target.answer(run)
    text = target.describe(run) if answer or run.status == "ok" else f"{run.status}: {run.reason}"
    return Measured(version, attempt, answer, text)
