"""What `explain` found, as the explanation that is shown and stored."""

import datetime
from collections import Counter
from collections.abc import Iterator

from leakbench import wording
from leakbench.reporters.causes import call, chains, frames, freed_nothing, joined, percent, worded
from leakbench.results.explanations import Allocation, Chain, Explanation, GrowingType
from leakbench.tasks.explain.explain import Diagnosis
from leakbench.tasks.explain.shares import NEGLIGIBLE, covered
from leakbench.text import counted, plural, sentence
from leakbench.units import format_bytes, format_number

_TYPES_SHOWN = 12
_COUNTED = {"threads": "thread", "fds": "descriptor", "references": "reference"}
_IN = {"addresses": " of address space", "gpu": " of GPU memory", "shm": " under /dev/shm"}
_FAILED = {
    "memray": "There are no native stacks",
    "native": "The run that follows native code failed",
    "pages": "The run that looks for copied and freed pages failed",
}


def explanation_of(found: Diagnosis) -> Explanation:
    causes, growth, outcome = found.causes, found.growth, found.growth.outcome
    shown = [chain for cause in causes for chain in chains(cause)]
    resource = growth.figure if growth.figure in _COUNTED else growth.figure and "memory"
    return Explanation(
        summary=summary(found),
        kind=causes[0].kind if causes else "unknown",
        accounted=round(covered(causes), 3),
        resource=resource or outcome.resource,
        growth_per_step=growth.rate or (outcome.grows and outcome.growth_per_step) or 0,
        findings=list(map(worded, causes)),
        signature=sorted(set(causes[0].signature)) if causes else [],
        date=datetime.datetime.now(datetime.UTC).replace(microsecond=0),
        steps=outcome.steps,
        types=_types(found, shown),
        chains=shown,
        lines=_lines(found),
        native=[Allocation(rate, frames(one)) for cause in causes for rate, one in cause.stacks],
        notes=list(_notes(found)),
    )


def summary(found: Diagnosis) -> str:
    """The answer in two or three sentences."""
    if not found.causes:
        return _no_cause(found) if found.growth.figure else _no_growth(found)
    (cause, *others), growth = found.causes, found.growth
    first = worded(cause)
    whole = "the climb"
    if growth.figure and not found.dwarfed:
        whole = f"the growth of {_rate(growth.figure, growth.rate)}"
    text = f"That accounts for {percent(cause.share)} of {whole}"
    if first.test:
        text += f"{',' if freed_nothing(cause) else ';'} {first.test}"
    if others:
        text += f"; another {percent(covered(others))} has {counted(len(others), 'other cause')}"
    if "native" in found.failures:
        text += "; the run that follows native code failed, so no native function is named"
    return f"{first.text} {text}."


def _rate(name: str | None, rate: float) -> str:
    if noun := _COUNTED.get(name or ""):
        number = format_number(rate)
        return f"{number} {noun if number == '1' else plural(noun)} a step"
    return f"{format_bytes(rate)}{_IN.get(name or '', '')} a step"


def _closed(command: str, why: str) -> str:
    return f"The child process `{command}` grows, and cannot be looked into: {why}."


def _no_cause(found: Diagnosis) -> str:
    growth = f"the growth of {_rate(found.growth.figure, found.growth.rate)}"
    if found.closed:
        return f"{_closed(*found.closed)} Nothing accounts for {growth}."
    why = "No Python object, native stack or line of yours gains a fair share of it; a longer"
    why += " --budget may find one."
    if "native" in found.failures:
        why = f"{_FAILED['native']}, and no Python object gains a fair share of it."
    steps = counted(found.growth.outcome.steps, "step")
    return f"Nothing that was found accounts for {growth}, measured over {steps}. {why}"


def _no_growth(found: Diagnosis) -> str:
    outcome = found.growth.outcome
    if outcome.grows:
        rate = _rate("gpu", outcome.growth_per_step or 0)
        return f"It gains {rate}. Nothing in the workload's own memory accounts for that."
    steps = counted(outcome.steps, "step")
    verdict = f"No lasting growth showed in {steps}, so nothing accounts for any."
    advice = "That does not rule out a slow or late leak: ask `leakbench check`."
    if outcome.grows is None:
        verdict = f"Whether anything grows is not known: {wording.verdict(outcome)}."
        advice = "" if outcome.doubts else "A longer --budget may settle it."
    return " ".join(filter(None, [verdict, _climb(found), advice]))


def _climb(found: Diagnosis) -> str:
    if taken := found.taken:
        when = "The first step" if taken.by_first_step else "The steps"
        during = f", during {call(taken.site)}" if taken.site else ""
        return f"{when} took {format_bytes(taken.size)} and kept it{during}."
    for name, gain in found.file_pages.most_common(1):
        total = found.file_pages.total()
        files = f"the mapped file {name}" if gain > 0.9 * total else f"mapped files ({name})"
        size = format_bytes(total)
        return f"RSS rose by {size} in pages of {files}, which the kernel can take back."
    return ""


def _notes(found: Diagnosis) -> Iterator[str]:
    growth, outcome = found.growth, found.growth.outcome
    if found.dwarfed:
        yield f"Live memory grows too, by far less. {summary(found.dwarfed)}"
    if growth.others:
        yield f"It also gains {joined([_rate(*other) for other in growth.others.items()])}."
    if found.closed and found.causes:
        yield _closed(*found.closed)
    if growth.figure and outcome.slowing:
        yield "The growth is slowing, so this may be a cache that is filling."
    if outcome.reason:
        yield f"The run that measured it ended early: {outcome.reason}"
    if outcome.would_change:
        yield wording.would_change(outcome.would_change)
    in_summary = not (found.causes or growth.figure or outcome.grows)
    yield from (f"{sentence(doubt.text)}." for doubt in outcome.doubts[in_summary:])
    yield from (f"{_FAILED[name]}: {why}" for name, why in found.failures.items())
    if found.bounded:
        cache = found.bounded.causes[0]
        rate = format_bytes(found.bounded.growth.rate * cache.share)
        yield (
            f"{joined(worded(cache).holders)} gains {rate} a step too. It declares a bound, so it"
            " was kept from filling and is not in the rate."
        )


def _bytes_a_step(found: Diagnosis) -> float:
    growth = found.growth
    return growth.rate if growth.figure == "memory" else growth.others.get("memory", 0)


def _types(found: Diagnosis, shown: list[Chain]) -> list[GrowingType]:
    """The largest, and those on a chain, however small they are themselves."""
    named = {link.rpartition(" ")[2] for chain in shown for link in chain.links}
    counts, sizes = Counter[str](), Counter[str]()
    for process in found.processes:
        for name, count, gained in (
            *((one.name, one.count, one.gained) for one in process.retained.types),
            *((one.type, one.count, one.gained) for one in process.retained.lost if not one.kept),
        ):
            counts.update({name: count / process.steps})
            sizes.update({name: gained / process.steps})
    least = NEGLIGIBLE / 5 * _bytes_a_step(found)
    return [
        GrowingType(name, counts[name], size)
        for rank, (name, size) in enumerate(sizes.most_common())
        if (rank < _TYPES_SHOWN and size >= least) or name in named
    ]


def _lines(found: Diagnosis) -> list[Allocation]:
    rates = Counter[tuple[str, ...]]()
    for process in found.processes:
        for line in process.retained.lines:
            rates.update({tuple(frames(line.frames)): line.gained / process.traced})
    least = NEGLIGIBLE * _bytes_a_step(found)
    return [Allocation(rate, list(one)) for one, rate in rates.most_common() if rate >= least]
