"""When two measurements differ, and which end a third is like. Pure."""

import math
from dataclasses import dataclass

from leakbench.results.outcome import Outcome
from leakbench.verdict.finding import Resource

APART = 5


@dataclass(frozen=True)
class Answer:
    """Whether the problem is there. A case's has no rate, as its threshold alone decides."""

    present: bool
    resource: Resource | None = None
    rate: float = 0


def growth_answer(outcome: Outcome) -> Answer | None:
    # Running out of descriptors or threads is the leak's own doing; any other crash is not.
    crashed = outcome.status == "crashed" and outcome.resource not in ("fds", "threads")
    if outcome.grows is None or crashed:
        return None
    rate = outcome.growth_per_step or 0
    return Answer(True, outcome.resource, rate) if outcome.grows else Answer(False)


def differ(one: Answer, other: Answer) -> bool:
    if (one.present, one.resource) != (other.present, other.resource):
        return True
    low, high = sorted((one.rate, other.rate))
    return high > 0 and high >= APART * low


def like_new(answer: Answer, old: Answer, new: Answer) -> bool | None:
    """For ends that differ. None when the growth of something else hides the answer."""
    if answer.present and answer.resource not in {e.resource for e in (old, new) if e.present}:
        return None
    if old.present and new.present and old.resource == new.resource:
        return (answer.rate >= math.sqrt(old.rate * new.rate)) == (new.rate > old.rate)
    growing = new if new.present else old
    # A far smaller leak is not the one being looked for.
    alike = answer.present and (answer.rate > growing.rate or not differ(answer, growing))
    return (alike and answer.resource == growing.resource) == new.present
