"""How a bisection ended, in a sentence and as JSON."""

from typing import Any

from msgspec.structs import asdict

from leakbench.results.outcome import outcome_of
from leakbench.tasks.bisect.bisection import Bisection
from leakbench.tasks.bisect.compare import APART


def headline(bisection: Bisection) -> str:
    span = bisection.span
    match bisection.outcome:
        case "end-unmeasured":
            end = span.label(list(bisection.measured)[-1])
            return f"Cannot bisect: the end {end} gave no answer."
        case "ends-agree":
            return f"No {span.noun} to name: both ends agree. Try a wider or a narrower range."
        case "gradual":
            return (
                f"No {span.noun} to name: the rate changes in several steps, and by less than"
                f" {APART} times where the search ended."
            )
        case "range":
            return (
                f"{_change(bisection)} in one of these {len(bisection.suspects)} {span.noun}s:"
                f" {', '.join(map(span.label, bisection.suspects))}."
                " All but the last gave no answer, which leaves a range."
            )
        case "found":
            return f"{_change(bisection)} at {span.noun} {bisection.first_changed}."


def _change(bisection: Bisection) -> str:
    ends = list(bisection.measured)[:2]
    versions = (bisection.unchanged or ends)[0], bisection.suspects[-1]
    before, after = (bisection.measured[version].answer for version in versions)
    assert before and after
    if before.present != after.present:
        return f"{'Growth' if before.resource or after.resource else 'The problem'} " + (
            "starts" if after.present else "stops"
        )
    if before.resource != after.resource:
        return "What grows changes"
    return "Growth speeds up" if after.rate > before.rate else "Growth slows down"


def as_json(bisection: Bisection) -> dict[str, Any]:
    return {
        "first_changed": bisection.first_changed,
        "outcome": bisection.outcome,
        "reason": None if bisection.first_changed else headline(bisection),
        "candidates": [] if bisection.outcome == "gradual" else bisection.suspects,
        "also_changed": [change.name for change in bisection.moved],
        "measurements": [
            {
                "version": one.version,
                **asdict(outcome_of(one.attempt.run)),
                "present": one.answer.present if one.answer else None,
                "reused": one.attempt.reused,
            }
            for one in bisection.measured.values()
        ],
    }
