"""Which pins are affected, from the answers at the measured ones."""

from collections.abc import Sequence

import msgspec
from packaging.version import Version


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


def successors(version: Version) -> list[Version]:
    """The next patch release, the next minor one and the next major one."""
    major, minor, patch = version.major, version.minor, version.micro
    numbers = (f"{major}.{minor}.{patch + 1}", f"{major}.{minor + 1}.0", f"{major + 1}.0.0")
    return [Version(f"{version.epoch}!{text}") for text in numbers]


def follows_on(before: Version, after: Version) -> bool:
    """Whether `after` is the next release by its number, as no list of releases is at hand.

    1.4.3, 1.5.0 and 2.0.0 follow on from 1.4.2. 1.4.3.post1 does not, as 1.4.3 came before it.
    """
    near = [before, *([] if after.is_postrelease else successors(before))]
    return any(_numbers(after) == _numbers(one) for one in near)


def _numbers(version: Version) -> tuple[int, ...]:
    return version.epoch, version.major, version.minor, version.micro
