"""Findings that rest on the line during which a figure rises: pools, and what memray misses."""

import math
from collections import Counter

from msgspec.structs import replace

from leakbench.results.explanations import Finding, Kind
from leakbench.tasks.explain.facts import Allocator, Calls, NativeFacts, ObjectFacts, Place, Site
from leakbench.tasks.explain.phrases import Cause, frame, joined, quoted
from leakbench.units import format_bytes

_LEAST = 0.25  # of the whole rise, for a line to be named


def call_cause(found: NativeFacts, facts: ObjectFacts, channel: str, share: float) -> Cause | None:
    """`share` is the part of the growth that is on that channel, and still unexplained."""
    site = site_of(found.calls)
    packages = packages_of(site)
    if channel == "mapped":
        pools = [one for name in packages for one in found.allocators if name in one.package]
        maps_more = facts.rate("addresses") >= 0.9 * facts.rate("mapped")
        if pools or (found.allocators and (packages or not maps_more)):
            return _pool(pools or found.allocators, bool(pools), site, facts, share)
        if not maps_more:
            return (
                _pool([Allocator(packages[0], "")], False, site, facts, share) if packages else None
            )
    if site is None:
        return None
    kind: Kind = "reference" if channel == "references" else "native"
    library = packages[0] if packages else None
    what = _what(channel, facts)
    inferred = channel == "heap" and found.memray is None
    if inferred:
        what = "Memory from malloc piles up, probably in native code: no Python object shows it."
    return with_site(
        Finding(kind=kind, share=share, what=what, inferred=inferred, library=library), site
    )


def site_of(calls: Calls | None) -> Site | None:
    """One line may allocate what the next frees, so the best is the one nearest to the whole."""
    if calls is None:
        return None
    lines: Counter[Place] = Counter()
    for site in calls.sites:
        lines[site.line] += site.gained
    large = [line for line, gained in lines.items() if gained >= _LEAST * calls.total > 0]
    if not large:
        return None
    line = min(large, key=lambda line: abs(math.log(lines[line] / calls.total)))
    return max((site for site in calls.sites if site.line == line), key=lambda site: site.gained)


def packages_of(site: Site | None) -> list[str]:
    if site is None:
        return []
    called = [site.callee.owner] if site.callee and site.callee.in_package else []
    return called + site.packages


def call(site: Site) -> str:
    callee = f"the call of {site.callee.function} ({site.callee.file}) at " if site.callee else ""
    return callee + quoted(site.line)


def during(site: Site, subject: str = "It grows") -> str:
    return f"{subject} during {call(site)}."


def _pool(
    pools: list[Allocator], called: bool, site: Site | None, facts: ObjectFacts, share: float
) -> Cause:
    pools = pools[:1] if called else pools
    names = [
        f"the allocator that {one.package} brings with it" + f", {one.name}" * bool(one.name)
        for one in pools
    ]
    what = f"Memory piles up outside malloc, in {' or in '.join(names)}"
    if not called:
        what += " (inferred: the line names no library that is known to have one)"
    elif pools[0].package == "pyarrow":
        in_use = facts.rate("arrow")
        what += (
            f"; Arrow counts {format_bytes(in_use)} a step as still in use"
            if in_use > facts.rate("mapped") / 2
            else "; Arrow counts it as freed, so the allocator is not reusing or returning it"
        )
    finding = Finding(
        kind="pool",
        share=share,
        what=f"{what}.",
        inferred=not called,
        library=pools[0].package if len(pools) == 1 else None,
        allocator=pools[0].name or None if len(pools) == 1 else None,
    )
    return with_site(finding, site, "It grows")


def _what(channel: str, facts: ObjectFacts) -> str:
    if channel == "fds":
        before, after = facts.descriptors
        kind = max(after, key=lambda name: after[name] - before.get(name, 0))
        return f"Descriptors ({kind}) are opened and never closed, and no Python object owns them."
    return {
        "heap": "Memory from malloc is never freed, and no Python object owns it; memray saw no"
        " stack for it, as happens when ctypes or cffi calls malloc.",
        "mapped": "Memory is mapped and never unmapped, and no Python object owns it.",
        "addresses": "Address space is mapped and never unmapped.",
        "files": "A file that lives in memory keeps growing.",
        "threads": "Threads that run no Python are started, and never end.",
        "processes": "Child processes are started, and never end or are never waited for.",
        "references": f"Each step adds a reference to its input ({joined(facts.references)}) that"
        " nothing in Python holds, so a program would lose each input that it passes.",
    }[channel]


def signature_of(kind: Kind, site: Site) -> list[str]:
    """The library's function that was running; if it has no frame, those that the line names."""
    if site.callee is None:
        return [f"line {kind} {name}" for name in site.named]
    return [f"{kind} during {site.callee.owner} {site.callee.function}"] * site.callee.in_package


def with_site(finding: Finding, site: Site | None, subject: str = "That happens") -> Cause:
    if site is None:
        return Cause(finding)
    places = [place for place in (site.callee, site.line) if place]
    signature = [] if finding.inferred else signature_of(finding.kind, site)
    frames = list(map(frame, places))
    where = during(site, subject)
    return Cause(replace(finding, where=where, frames=frames), signature=signature, places=places)
