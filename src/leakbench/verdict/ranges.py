"""Which pins are affected, from the answers at the measured ones."""

from collections.abc import Sequence

import msgspec
from packaging.version import InvalidVersion, Version


class Affected(msgspec.Struct, frozen=True):
    """A stretch of pins that reproduce. An end that was not seen is None."""

    introduced: str | None
    fixed: str | None
    first: str  # the first and last pins that were seen to reproduce
    last: str
    last_good: str | None  # the measured pin before `introduced`
    # Pins without an answer just before `introduced` or `fixed`: the change may be in one of them.
    unmeasured: list[str] = []


def affected_ranges(answers: Sequence[tuple[str, bool | None]]) -> list[Affected]:
    """`answers` is every pin, oldest first. A pin without an answer neither starts nor ends one."""
    ranges: list[Affected] = []
    previous: tuple[str, bool] | None = None
    gap: list[str] = []
    for pin, answer in answers:
        if answer is None:
            gap.append(pin)
            continue
        if previous and previous[1]:
            span = ranges[-1]
            ranges[-1] = (
                msgspec.structs.replace(span, last=pin)
                if answer
                else msgspec.structs.replace(span, fixed=pin, unmeasured=span.unmeasured + gap)
            )
        elif answer and previous:
            ranges.append(Affected(pin, None, pin, pin, previous[0], gap))
        elif answer:
            ranges.append(Affected(None, None, pin, pin, None))
        previous, gap = (pin, answer), []
    return ranges


def skips(old: str, new: str) -> bool:
    """Whether the numbering jumps, as from 1.1.1 to 1.4.0. No list of releases is at hand."""
    try:
        before, after = ((*Version(text).release, 0, 0)[:3] for text in (old, new))
    except InvalidVersion:
        return False
    major, minor, patch = before
    successors = [(major, minor, patch + 1), (major, minor + 1, 0), (major + 1, 0, 0)]
    return after != before and after not in successors
