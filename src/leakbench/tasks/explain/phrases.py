"""Places, shares and lists in words, for the sentences of an explanation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from leakbench.results.explanations import Allocation, Chain, Finding
from leakbench.tasks.explain.facts import USER, Place

_DISPATCHER = "torch/_ops.py"  # every operator of another package is called through it


@dataclass(frozen=True)
class Cause:
    """A finding, with the evidence that goes into the explanation beside it."""

    finding: Finding
    chains: list[Chain] = field(default_factory=list)
    native: list[Allocation] = field(default_factory=list)
    signature: list[str] = field(default_factory=list)
    places: Sequence[Place] = ()
    bounded: bool = False  # its holders declare a bound
    extension: bool = False  # the objects are of a type that may own native memory
    anonymous: bool = False  # nothing in it points to a library, but native code may have made them
    inside: str = ""  # the extension's class that keeps the container as a private part


def percent(share: float) -> str:
    return f"{min(1, max(0, share)):.0%}"


def joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def article(noun: str) -> str:
    return f"{'an' if noun.lstrip('_').startswith(('lru', *'aeiouAEIOU')) else 'a'} {noun}"


def in_a_worker(text: str) -> str:
    starts_with_a_type = text.split()[1].startswith("objects")
    return f"In a worker process, {text if starts_with_a_type else text[0].lower() + text[1:]}"


def position(place: Place) -> str:
    return (
        place.file
        + f":{place.line}" * (place.line > 0)
        + f" in {place.function}" * bool(place.function)
    )


def frame(place: Place) -> str:
    if place.native:
        source = f"{place.file}:{place.line}" if place.line else place.file
        return place.function + f" ({source})" * (not place.file.startswith("<"))
    return position(place) + f": {place.source}" * bool(place.source)


def briefly(places: Sequence[Place]) -> list[str]:
    """The innermost frames, and the user's own."""
    return list(dict.fromkeys(frame(p) for i, p in enumerate(places) if i < 3 or p.owner == USER))


def quoted(place: Place) -> str:
    return position(place) + f" (`{place.source}`)" * bool(place.source)


def is_users(place: Place) -> bool:
    """Code that was compiled from the user's, as by numba, has frames without a line."""
    return place.owner == USER and not place.native and place.line > 0


def users_line(places: Sequence[Place]) -> Place | None:
    return next(filter(is_users, places), None)


def innermost(places: Sequence[Place]) -> Place | None:
    """The innermost Python frame below the user's own; a package's, if there is one."""
    below = _below_users(places)
    return next((place for place in below if place.in_package), below[0] if below else None)


def called(places: Sequence[Place]) -> Place | None:
    """The function that the user's line calls."""
    return next(reversed(_below_users(places)), None) if users_line(places) else None


def _below_users(places: Sequence[Place]) -> list[Place]:
    python = (place for place in places if not place.native and place.file != _DISPATCHER)
    return list(takewhile(lambda place: not is_users(place), python))


def origin(places: Sequence[Place], verb: str) -> str:
    """Such as "made at w.py:9 in step (`f()`), down in lib/a.py:3 in g"."""
    inner, own = innermost(places), users_line(places)
    if inner and own:
        return f"{verb} at {quoted(own)}, down in {position(inner)}"
    if inner:
        return f"{verb} at {quoted(inner)}"
    return f"{verb} at {quoted(own)}" if own else ""
