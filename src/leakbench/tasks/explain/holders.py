"""Findings of the kind `holder`: a container that grows, and what emptying it freed."""

from collections.abc import Iterator, Sequence

from leakbench.results.explanations import Chain, Finding
from leakbench.tasks.explain.facts import USER, Freed, Holder, Kept, ObjectFacts, Place, Process
from leakbench.tasks.explain.phrases import (
    Cause,
    article,
    briefly,
    joined,
    origin,
    percent,
    position,
    quoted,
    users_line,
)
from leakbench.text import counted, sentence
from leakbench.units import format_bytes

_APART = 0.15  # of what all free together: a holder that frees this much alone is its own cause
_NOTHING = 0.05


def holder_causes(process: Process, facts: ObjectFacts, rate: float) -> Iterator[Cause]:
    """`rate` is that process's growth, in bytes a step."""

    def share(freed: Freed | None) -> float | None:
        tested = freed and (freed.bytes or not freed.failed)
        return min(1, freed.bytes / facts.emptied / rate) if freed and tested else None

    def cause(holders: Sequence[Holder], freed: float | None, test: str) -> Cause:
        counted = sum(holder.gained for holder in holders) / facts.steps / rate
        chains = [_chain(holder, share(holder.alone)) for holder in holders]
        return _cause(holders, chains, max(counted, freed or 0), test, process)

    together = share(process.together) or 0
    needed = [holder for holder in process.holders if holder.needed]
    joint = [holder for holder in needed if (share(holder.alone) or 0) < _APART * together]
    rest = together - sum(share(holder.alone) or 0 for holder in needed if holder not in joint)
    if len(joint) < 2 or rest < 2 * sum(share(holder.alone) or 0 for holder in joint):
        joint = []
    for holder in process.holders:
        # One that frees nothing, beside others that free it all, is only a part of what they hold.
        if not holder.needed and together > 1 - _APART:
            continue
        if holder not in joint and not (holder.kept and holder.kept.form == "thread"):
            yield cause([holder], share(holder.alone), _test(holder, share(holder.alone)))
    if joint:
        alone = [share(holder.alone) for holder in joint]
        one, every = ("either", "both") if len(joint) == 2 else ("any one", "all of them")
        test = f"emptying {every} freed {percent(rest)}"
        if None not in alone:
            most = max(value or 0 for value in alone)
            little = "nothing" if most < 0.01 else f"at most {percent(most)}"
            test = f"emptying {one} alone freed {little}, and {test}"
        yield cause(joint, rest, test)
    if garbage := process.garbage:
        freed = share(garbage.freed)
        places = process.lines[0].frames if process.lines else []
        finding = Finding(
            kind="holder",
            share=max(garbage.gained / facts.steps / rate, freed or 0),
            what=f"The garbage collector is turned off, so cycles of {_things(garbage.kept)} that"
            " only refer to each other are never freed.",
            where=_where(places, places),
            test="" if freed is None else f"gc.collect() freed {percent(freed)}",
            frames=briefly(places),
        )
        yield Cause(finding)


def thread_causes(process: Process, facts: ObjectFacts) -> Iterator[Cause]:
    """Python's own threads. Their share is of the threads that stay, not of memory."""
    for holder in process.holders:
        if (kept := holder.kept) and kept.form == "thread":
            count = sum(kind.count for kind in process.types if kind.name == kept.type)
            waits = f"; they wait at {quoted(kept.at)}" if kept.at else ""
            finding = Finding(
                kind="holder",
                share=count / facts.steps / facts.rate("threads"),
                what=f"Threads that run {kept.runs} never end, and keep their memory{waits}.",
                where=f"They are {origin(holder.made, 'started')}." if holder.made else "",
                holders=[holder.name],
                frames=briefly(holder.made),
            )
            known = (
                [f"thread {kept.at.owner} {kept.runs}"] if kept.at and kept.at.in_package else []
            )
            yield Cause(finding, [_chain(holder, None)], signature=known)
            return


def _cause(
    holders: Sequence[Holder], chains: list[Chain], share: float, test: str, process: Process
) -> Cause:
    first = max(holders, key=lambda holder: holder.gained)
    fallback = process.lines[0].frames if process.lines else []
    made = first.made or first.allocated or fallback
    names = [_named(holder) for holder in holders]
    if len(holders) > 1:
        count = len(holders) + process.more_holders
        names = names if count <= 3 else [*names[:2], f"{count - 2} more"]
        what = f"{_things(first.kept)} pile up, held by {count} containers at once: {joined(names)}"
    elif first.replaced:
        what = f"The value of {_name(first)}, {article(first.container)}, is larger after each step"
    elif first.kept:
        what = f"{_things(first.kept)} pile up in {names[0]}"
    else:
        what = f"The size of {names[0]} keeps growing"
    finding = Finding(
        kind="holder",
        share=share,
        what=f"{what}{'' if first.replaced else _remark(first.kept)}.",
        where=_where(made, first.allocated or made, bool(first.kept) and not first.replaced),
        test=test,
        holders=[_name(holder) for holder in holders],
        frames=briefly(made),
    )
    signature = [
        f"holder {holder.owner} {name}"
        for holder in holders
        for name in (holder.within, *holder.others)
        if not holder.owner.startswith("<")
    ]
    return Cause(finding, chains, signature=signature, places=made)


def _test(holder: Holder, freed: float | None) -> str:
    if freed is None:
        return "it could not be emptied, so that is untested"
    if freed < _NOTHING:
        return "but emptying it freed nothing, so something else holds them too"
    return f"emptying {'them' if holder.alike > 1 else 'it'} freed {percent(freed)}"


def _name(holder: Holder) -> str:
    if holder.root == "local":
        return f"the variable {holder.name} of {holder.function}()"
    return holder.name


def _named(holder: Holder) -> str:
    if holder.root == "atexit" and holder.name == "atexit":
        return "atexit's list of functions to call at exit"
    container = article(holder.container)
    if holder.bound is not None:
        container += f" that stops at {counted(holder.bound, 'entry')}"
    elif holder.container == "lru_cache":
        container += " without a bound"
    inside = holder.within.partition(".")[0]
    if holder.owner != USER and inside and inside not in holder.name:
        container += f" in {article(inside)}"
    if holder.root == "native":
        container += " that native code keeps"
    alike = f", and {holder.alike - 1:,} more like it" * (holder.alike > 1)
    return f"{_name(holder)} ({container}{alike})"


def _things(kept: Kept | None) -> str:
    if kept is None:
        return "objects"
    if kept.form in ("task", "finished task"):
        return f"{sentence(kept.form)}s of the coroutine {kept.runs}"
    if kept.form == "view":
        return f"Small {kept.type} views"
    if kept.described != kept.type:
        return f"Copies of the {kept.described}"
    return f"{kept.type} objects"


def _remark(kept: Kept | None) -> str:
    if kept is None:
        return ""
    if kept.form == "view":
        part, whole = format_bytes(kept.part), format_bytes(kept.whole)
        return f"; each view of {part} keeps its whole base, {article(kept.base)} of {whole}"
    if kept.form == "task" and kept.at:
        return f"; they never finish, and wait at {quoted(kept.at)}"
    if kept.form == "raised" and kept.at:
        return f"; they were raised at {position(kept.at)}, and keep the frames that they passed"
    return f", along with {joined(kept.through[-2:])}" if kept.through else ""


def _where(made: Sequence[Place], allocated: Sequence[Place], things: bool = True) -> str:
    if not made:
        return ""
    bulk, line = users_line(allocated), users_line(made)
    other = f"; most of their memory comes from {quoted(bulk)}" if bulk and bulk != line else ""
    if not things:
        return f"Its memory is {origin(made, 'allocated')}."
    return f"They are {origin(made, 'made')}{other}."


def _chain(holder: Holder, frees: float | None) -> Chain:
    below = holder.kept.links[holder.replaced :] if holder.kept else []
    kind = holder.kept.type if holder.kept else holder.container
    return Chain(kind, holder.links + below, len(holder.links) - 1, frees)
