"""What `bisect` prints."""

from typing import Any

from rich.text import Text

from leakbench.reporters.terminal.console import out
from leakbench.results.outcome import outcome_of
from leakbench.tasks.bisect.bisection import Bisection, Measured
from leakbench.tasks.bisect.compare import APART
from leakbench.tasks.bisect.span import Span

JSON_FORMAT = 1
_CHECK_KEYS = ("status", "reason", "steps", "verdict", "resource", "growth_per_step")


def bisection_json(bisection: Bisection, span: Span) -> dict[str, Any]:
    return {
        "format": JSON_FORMAT,
        "first_changed": bisection.first_changed,
        "outcome": bisection.outcome,
        "reason": None if bisection.first_changed else _headline(bisection, span),
        "candidates": [] if bisection.outcome == "gradual" else bisection.suspects,
        "also_changed": list(_also_changed(bisection)),
        "measurements": [_measurement_json(one) for one in bisection.measured.values()],
    }


def print_bisection(bisection: Bisection, span: Span) -> None:
    out.print(Text(_headline(bisection, span), "bold"), soft_wrap=True)
    for version in [*bisection.unchanged, *bisection.suspects] or bisection.measured:
        subject = span.subject(version)
        heading = f"{span.label(version)} {subject}\n" if subject else f"{span.label(version)}: "
        text = heading + bisection.measured[version].text
        out.print("  " + text.replace("\n", "\n    "), soft_wrap=True)
    if moved := _also_changed(bisection):
        listed = ", ".join(f"{name} {change}" for name, change in moved.items())
        out.print(f"These changed with it, and may be the cause: {listed}", soft_wrap=True)


def _headline(bisection: Bisection, span: Span) -> str:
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


def _also_changed(bisection: Bisection) -> dict[str, str]:
    """The other packages that differ across the boundary."""
    if not bisection.unchanged:
        return {}
    ends = bisection.unchanged[0], bisection.suspects[-1]
    before, after = (bisection.measured[version].attempt.versions for version in ends)
    return {
        name: f"{before.get(name, 'none')} -> {after.get(name, 'none')}"
        for name in sorted(before | after)
        if before.get(name) != after.get(name)
    }


def _measurement_json(one: Measured) -> dict[str, Any]:
    outcome = outcome_of(one.attempt.run)
    return {
        "version": one.version,
        **{key: getattr(outcome, key) for key in _CHECK_KEYS},
        "present": one.answer.present if one.answer else None,
        "reused": one.attempt.reused,
    }
