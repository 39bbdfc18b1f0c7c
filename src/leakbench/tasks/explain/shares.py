"""Causes' shares of the growth: none is counted twice, and together they are at most all of it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from leakbench.tasks.explain.causes import Cause, Held, LostObjects, NativeBlocks
from leakbench.tasks.explain.frames import users_line

NEGLIGIBLE = 0.05
LEAST = 0.2  # with less, nothing is explained


def covered(causes: Sequence[Cause]) -> float:
    return min(1, sum(cause.share for cause in causes))


def scaled(causes: Sequence[Cause], most: float) -> list[Cause]:
    total = sum(cause.share for cause in causes)
    factor = most / total if total > most else 1
    return [replace(cause, share=cause.share * factor) for cause in causes]


def within(first: Sequence[Cause], others: Sequence[Cause]) -> list[Cause]:
    """`others` get no more than the share that `first` leave."""
    return scaled(first, 1) + scaled(others, 1 - covered(first))


def merged(causes: Iterable[Cause]) -> list[Cause]:
    """The same cause in several workers is one."""
    found: dict[object, Cause] = {}
    for cause in causes:
        same = found.get(key := (type(cause), cause.in_worker, cause.identity))
        found[key] = replace(same, share=same.share + cause.share) if same else cause
    return list(found.values())


def worth_telling(causes: Sequence[Cause]) -> list[Cause]:
    large = [cause for cause in scaled(causes, 1) if cause.share >= NEGLIGIBLE]
    return sorted(large, key=lambda cause: -cause.share) if covered(large) >= LEAST else []


def with_native(objects: Sequence[Cause], native: Sequence[Cause]) -> list[Cause]:
    """Both, where each cause among the `objects` has taken in the native ones that are its own."""
    credited, native = [], scaled(native, 1 - covered(objects))
    for cause in objects:
        if owned := [one for one in native if _owns(cause, one)]:
            native = [one for one in native if one not in owned]
            share = cause.share + sum(one.share for one in owned)
            stacks = [stack for one in owned for stack in one.stacks]
            cause = replace(cause, share=share, inferred=True, owns_native=True, stacks=stacks)
        credited.append(cause)
    return within(credited, native)


def _owns(cause: Cause, native: Cause) -> bool:
    """A lost object of a library's may, and so may the class that has the growing container."""
    line = users_line(cause.places)
    if not line or users_line(native.places) != line:
        return False
    if isinstance(cause, Held) and isinstance(native, NativeBlocks) and cause.inside:
        return cause.inside in re.split(r"\W+", "".join(p.function for p in native.frames[:1]))
    return isinstance(cause, LostObjects) and cause.extension
