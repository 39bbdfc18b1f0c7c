"""Findings of the kind `reference`: objects that stay although no Python object refers to them."""

from collections.abc import Iterator

from leakbench.results.explanations import Chain, Finding
from leakbench.tasks.explain.facts import USER, Lost, ObjectFacts, Process
from leakbench.tasks.explain.phrases import (
    Cause,
    briefly,
    called,
    innermost,
    joined,
    origin,
    position,
    quoted,
    users_line,
)

NATIVE = "native code (no Python object refers to it)"
_WORTH_NAMING = 0.1  # of the lost bytes


def reference_causes(process: Process, facts: ObjectFacts, rate: float) -> Iterator[Cause]:
    if not process.lost:
        return
    gained = sum(lost.gained for lost in process.lost)
    named = [lost for lost in process.lost if lost.gained >= _WORTH_NAMING * gained][:3]
    first = named[0]
    places = next((lost.made for lost in named if lost.made), [])
    things = joined(list(dict.fromkeys(map(_things, named)))).replace(" and Copies", " and copies")
    why = "native code has lost a reference to them, or keeps one out of sight"
    if first.immortal:
        why = "Python has made them immortal, as 3.12 does with each string that is interned"
    if first.kept and first.kept.form == "raised" and first.kept.at:
        things += f" from {position(first.kept.at)}"
    where = origin(places, "made")
    # What a callback makes, its caller loses.
    callers = [place for place in places if place.owner == USER][1:]
    during = process.lost_during
    if during and during != users_line(places):
        where = f"{where}, and lost" if where else "lost"
        where += f" during {quoted(during)}"
    elif callers and not innermost(places):
        where += f", during {quoted(callers[0])}"
    finding = Finding(
        kind="reference",
        share=max(gained / facts.steps, process.lost_traced / facts.traced) / rate,
        what=f"{things} pile up, and nothing in Python refers to them: {why}.",
        where=f"They are {where}." if where else "",
        frames=briefly(places),
    )
    chains = [Chain(one.type, [NATIVE, *one.kept.links]) for one in named[:1] if one.kept]
    extension = any("." in lost.type and lost.count >= facts.steps / 2 for lost in named)
    yield Cause(finding, chains, [], _signature(named, process), places, extension=extension)


def _things(lost: Lost) -> str:
    if lost.kept and lost.kept.described.startswith("class "):
        return f"Copies of the {lost.kept.described}"
    return f"{lost.type} objects"


def _signature(named: list[Lost], process: Process) -> list[str]:
    """A type with the library function that makes it; or several of one library's types."""
    found, least = [], named[0].count / 2
    for lost in named:
        for place in (innermost(lost.made), called(lost.made), lost.kept and lost.kept.at):
            if place and place.in_package:
                found.append(f"reference {lost.type} {place.owner} {place.function}")
    types = sorted({one.type for one in process.lost if "." in one.type and one.count >= least})
    packages = {name.partition(".")[0] for name in types}
    return found + [f"reference {' '.join(types)}"] * (len(types) > 1 and len(packages) == 1)
