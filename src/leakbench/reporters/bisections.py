"""How a bisection ended, in a sentence and as JSON."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from leakbench import wording
from leakbench.catalog.lock import Moved
from leakbench.tasks.bisect.bisection import Bisection, Tried
from leakbench.tasks.bisect.compare import APART


def headline(bisection: Bisection) -> str:
    span = bisection.span
    match bisection.outcome:
        case "end-unmeasured":
            end = span.label(list(bisection.measured)[-1])
            return f"Cannot bisect: the end {end} gave no answer."
        case "build-tools":
            return "No commit to name: the build tools made the change."
        case "ends-agree" if bisection.disagreements:
            return (
                "No commit to name: both ends agree when built from source here, but the build"
                " does not behave like the released wheel."
            )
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


def shown(bisection: Bisection) -> list[str]:
    """The versions that the answer rests on: either side of the change, or else all."""
    return [*bisection.unchanged, *bisection.suspects] or list(bisection.measured)


def notes(bisection: Bisection) -> list[str]:
    """What else a reader needs in order to trust the answer, in sentences."""
    label, said = bisection.span.label, []
    if listed := _listed(bisection.moved):
        said.append(f"These changed with it, and may be the cause: {listed}")
    if listed := _listed(bisection.tools):
        said.append(
            f"It is built with other tools than its parent, which may be the cause: {listed}"
        )
    if first := bisection.retooled:
        said.append(
            f"With the tools of each commit's own date, the change shows at {label(first.version)}."
            f" Those made it ({_listed(first.moved)}): built with the tools of {first.held}, that"
            " commit changes nothing. So the search went on with the tools of that day, wherever"
            " a commit allows them."
        )
    for one in bisection.disagreements:
        tools = ", ".join(map(" ".join, one.tools.items()))
        said.append(
            f"{label(one.source.version)} built from source disagrees with the released wheel of"
            f" {one.wheel.version}. The wheel: {one.wheel.text.rstrip('.')}. The build:"
            f" {one.source.text.rstrip('.')}."
            + f" It was built with {tools}."
            * bool(tools)
            + " To build as the release was built, see --build-with, --build-conda and"
            " --build-as-of."
        )
    changes = (one.run.would_change for one in bisection.measured.values())
    return said + [wording.would_change(text) for text in changes if text][:1]


def _listed(changes: Sequence[Moved]) -> str:
    return ", ".join(map(str, changes))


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
    first = bisection.retooled
    return {
        "first_changed": bisection.first_changed,
        "outcome": bisection.outcome,
        "reason": None if bisection.first_changed else headline(bisection),
        "candidates": [] if bisection.outcome == "gradual" else bisection.suspects,
        "also_changed": [change.name for change in bisection.moved],
        "tools_changed": [change.name for change in bisection.tools],
        "measurements": list(map(_measurement, bisection.measured.values())),
        "first_search": first
        and {
            "version": first.version,
            "tools_changed": [change.name for change in first.moved],
            "held": first.held.isoformat(),
            "measurements": list(map(_measurement, first.measured)),
        },
        "disagreements": [
            {
                "source": _measurement(one.source),
                "wheel": _measurement(one.wheel),
                "tools": one.tools,
            }
            for one in bisection.disagreements
        ],
    }


def _measurement(one: Tried) -> dict[str, Any]:
    return {
        "version": one.version,
        **asdict(one.outcome),
        "present": one.answer.present if one.answer else None,
        "reused": one.reused,
    }


def doubts(bisection: Bisection) -> list[str]:
    """Why it names no commit, if so, and its notes."""
    span, said = bisection.span, []
    if bisection.outcome not in ("found", "range"):
        ends = list(bisection.measured.values())[:2]
        results = (f"{span.label(one.version)}: {one.text.splitlines()[0]}" for one in ends)
        said.append(f"{headline(bisection)} ({'; '.join(results)})")
    return said + notes(bisection)
