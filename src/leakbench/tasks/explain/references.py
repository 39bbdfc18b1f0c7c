"""Findings of the kind `reference`: objects that stay although no Python object refers to them."""

from collections.abc import Iterator, Sequence

from leakbench.results.explanations import Chain, Finding
from leakbench.tasks.explain.calls import call
from leakbench.tasks.explain.facts import Kept, Lost, ObjectFacts, Place, Process, Site
from leakbench.tasks.explain.phrases import (
    Cause,
    briefly,
    called,
    innermost,
    is_users,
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
    elif first.kept and first.kept.type != first.type and "." in first.kept.type:
        things += f" that hold {first.kept.type} objects" * (not _class_of(first))
    site = _losing_site(process)
    where = _where(places, site)
    finding = Finding(
        kind="reference",
        share=max(gained / facts.steps, process.lost_traced / facts.traced) / rate,
        what=f"{things} pile up, and nothing in Python refers to them: {why}.",
        where=f"They are {where}." if where else "",
        frames=briefly(places),
    )
    chains = [Chain(one.type, [NATIVE, *one.kept.links]) for one in named[:1] if one.kept]
    extension = any("." in lost.type and lost.count >= facts.steps / 2 for lost in named)
    signature = _signature(named, process, site)
    anonymous = bool(places) and is_users(places[0]) and where == origin(places, "made")
    anonymous &= not (signature or extension or first.immortal)
    if first.immortal:
        signature = [f"immortal {first.type}"]
    elif not signature and (line := site.line if site else users_line(places)):
        signature = [f"line {first.type} {name}" for name in dict(process.named).get(line, ())]
    yield Cause(finding, chains, [], signature, places, extension=extension, anonymous=anonymous)


def _losing_site(process: Process) -> Site | None:
    """Either test can name a line that only stores the object, so the later line is the one."""
    line, site = process.lost_during, process.lost_from
    if line and (site is None or line in site.later):
        return Site(0, line, None, [])
    return site


def _where(places: Sequence[Place], site: Site | None) -> str:
    made, own = origin(places, "made"), users_line(places)
    lost = f"{made}, and lost" if made else "lost"
    if site and site.line != own:
        return f"{lost} during {call(site)}"
    if site and site.callee and site.callee.file not in {place.file for place in places}:
        return f"{lost} during that line's call of {site.callee.function} ({site.callee.file})"
    # What a callback makes, its caller loses.
    caller = next((place for place in places if is_users(place) and place != own), None)
    if caller and not site and not innermost(places):
        return f"{made}, during {quoted(caller)}"
    return made


def _things(lost: Lost) -> str:
    if kept := _class_of(lost):
        return f"Copies of the {kept.described}"
    return f"{lost.type} objects"


def _class_of(lost: Lost) -> Kept | None:
    """A class is what is lost, even where the lost reference is to one of its methods."""
    return lost.kept if lost.kept and lost.kept.described.startswith("class ") else None


def _signature(named: list[Lost], process: Process, site: Site | None) -> list[str]:
    """A type with the library function that makes or loses it; or several types of a library."""
    found, least = [], named[0].count / 2
    for lost in named:
        kind = (_class_of(lost) or lost).type
        for place in (innermost(lost.made), called(lost.made), lost.kept and lost.kept.at):
            if place and place.in_package:
                found.append(f"reference {kind} {place.owner} {place.function}")
    if site and site.callee and site.callee.in_package:
        found.append(f"reference {named[0].type} {site.callee.owner} {site.callee.function}")
    types = sorted({one.type for one in process.lost if "." in one.type and one.count >= least})
    packages = {name.partition(".")[0] for name in types}
    return found + [f"reference {' '.join(types)}"] * (len(types) > 1 and len(packages) == 1)
