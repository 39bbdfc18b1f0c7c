"""What a workload did at one version, and whether the problem is there."""

from dataclasses import dataclass, field

from leakbench import wording
from leakbench.catalog import Pin, Variant
from leakbench.catalog.lock import Lock
from leakbench.errors import BuildError
from leakbench.results.measurement import evaluate
from leakbench.results.outcome import Outcome, outcome_of
from leakbench.trace import Run, Trace
from leakbench.verdict.finding import Resource


@dataclass(frozen=True)
class Answer:
    """Whether the problem is there. A case's has no rate, as its threshold alone decides."""

    present: bool
    resource: Resource | None = None
    rate: float = 0


@dataclass(frozen=True)
class Attempt:
    run: Run
    outcome: Outcome
    answer: Answer | None
    text: str  # the answer in words, or why there is none
    figure: float = 0  # a case's metric
    lock: Lock | None = None
    versions: dict[str, str] = field(default_factory=dict)  # of the packages that it ran with
    reused: bool = False


def unbuildable(error: BuildError) -> Attempt:
    return of_file(Run(status="unbuildable", reason=str(error)))


def of_file(run: Run) -> Attempt:
    """The problem is any growth."""
    outcome, answer = outcome_of(run), None
    text = f"{outcome.verdict}: {wording.verdict(outcome)}"
    # Running out of descriptors or threads is the leak's own doing; any other crash is not.
    crashed = outcome.status == "crashed" and outcome.resource not in ("fds", "threads")
    if outcome.of_another_version:
        text = f"no answer: {outcome.unseen}"
    elif outcome.grows is False:
        answer, text = Answer(False), f"no lasting growth ({text})"
    elif outcome.grows and not crashed:
        answer = Answer(True, outcome.resource, outcome.growth_per_step or 0)
    if run.status != "ok" and not answer:
        text = f"{run.status}: {run.reason}"
    return Attempt(run, outcome, answer, text)


def of_case(pin: Pin, variant: Variant, trace: Trace) -> Attempt:
    """The problem is the case's."""
    row, metric = evaluate(pin, variant, trace), pin.case.spec.problem.metric
    figure = row.metrics[metric] or 0
    answer = None if row.reproduced is None else Answer(row.reproduced)
    text = f"{wording.answer(row.reproduced)} ({wording.metric_text(pin.case, metric, figure)})"
    return Attempt(trace.run, row, answer, wording.why_no_answer(pin.case, row) or text, figure)
