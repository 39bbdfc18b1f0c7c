"""The decision rule, on one plain series: does it keep growing? See docs/method.md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from leakbench.verdict.climb import Climb, climb, drift, ladder, rung_for, staircase
from leakbench.verdict.points import (
    Point,
    Points,
    floor,
    largest_jump,
    noise,
    rates,
    rise,
    since,
    slope,
    span,
    trend,
    without_largest_jump,
)

Verdict = Literal["growing", "plateau", "flat", "inconclusive"]

_MIN_SAMPLES = 12
_MIN_SAMPLES_IF_MASSIVE = 6
_LONG_RUN = 1000
_VERY_LONG_RUN = 20_000
_SIGNIFICANT = 2.7


@dataclass(frozen=True)
class Scale:
    """What sizes mean on one channel."""

    resolution: float  # a smaller rise is none
    chatter: float  # what a healthy process gains by the way, once or bit by bit
    negligible: float  # per step
    massive: float  # a rise that needs no long history to count


BYTES = Scale(resolution=1024, chatter=65_536, negligible=4, massive=32e6)
PAGES = replace(BYTES, resolution=8192)
# One more thread stack, of 8 MiB, or one more shared library is no news.
ADDRESSES = Scale(resolution=8192, chatter=2**24, negligible=64, massive=1e9)
COUNT = Scale(resolution=0.5, chatter=2, negligible=0.001, massive=200)


@dataclass(frozen=True)
class Growth:
    """A verdict, with the rate per step from step `since` on, and its spread."""

    verdict: Verdict
    rate: float = 0
    low: float = 0
    high: float = 0
    since: int = 0
    firm: bool = False  # nothing in the series hints that more steps would change the verdict
    slowing: bool = False


def judge(steps: Sequence[int], values: Sequence[float], scale: Scale = BYTES) -> Growth:
    points = [Point(*pair) for pair in dict(zip(steps, values, strict=True)).items()]
    if len(points) < 2:
        return Growth("inconclusive")
    enough = len(points) >= _MIN_SAMPLES
    if enough or (len(points) >= _MIN_SAMPLES_IF_MASSIVE and rise(points[1:]) >= scale.massive):
        growth = _growing(points, scale) or (_level(points, scale) if enough else None)
        if growth:
            return growth
    return _undecided(points)


def _growing(points: Points, scale: Scale) -> Growth | None:
    last = points[-1].step
    for found, whole in _climbs(points):
        if found is None or not _stands_out(found, last, scale):
            continue
        if found.start > 0.6 * last and found.gained < scale.massive:
            continue
        firm = whole and found.start <= 0.36 * last and found.precise and not found.slowing
        return Growth(
            "growing", found.rate, found.low, found.high, found.start, firm, found.slowing
        )
    return None


def _climbs(points: Points) -> Iterator[tuple[Climb | None, bool]]:
    """Ways to see a leak, each with whether it takes in the whole window."""
    last = points[-1].step
    window = since(points, last / 4)
    wobble = noise(window)
    yield climb(window, wobble), True
    yield staircase(points), True
    if (lows := floor(window)) is not window:
        found = climb(lows, noise(lows))
        if found:  # minima understate the noise, so only the spread says how good the rate is
            yield replace(found, exact=False, precise=found.high - found.low < found.rate / 8), True
    yield drift(window), True
    # A small leak beside one large allocation.
    if largest_jump(window) > rise(window) / 5:
        yield climb(without_largest_jump(window), wobble), False
    # Or beside a cache that has filled: a sharp fall in pace, where a warm-up fades.
    tail = since(points, last / 2)
    if rise(window) > 2.5 * rise(tail):
        yield climb(tail, wobble), False


def _stands_out(found: Climb, steps: int, scale: Scale) -> bool:
    """Libraries warm up for thousands of steps, in small and uneven amounts."""
    if found.exact and found.noise <= found.gained / 100:
        return True
    if steps < _LONG_RUN:
        return found.gained >= 3 * scale.chatter
    clean = found.noise <= scale.resolution / 16 and steps >= _VERY_LONG_RUN
    return found.gained >= (4 * scale.resolution if clean else 1.5 * scale.chatter)


def _level(points: Points, scale: Scale) -> Growth | None:
    """`flat` or `plateau`, if the series has stopped rising."""
    last = points[-1].step
    tail = since(points, last / 2)
    if not _moving(tail, scale) and not _creeping(points, scale):
        firm = _sharp(tail, scale) and not _may_recur(points, scale)
    elif _dying_away(points, tail, scale):
        firm = False
    elif _stopped_short(points, scale):
        tail, firm = since(points, last * 3 / 4), False
    else:
        return None
    gain = min(point.value for point in tail) - points[0].value
    verdict: Verdict = "plateau" if gain > max(scale.chatter, 2 * noise(tail)) else "flat"
    lows = floor(tail)
    rate, low, high = rates(lows)
    if largest_jump(lows) > 4 * noise(lows):  # one jump is no rate, but it stays in the spread
        rate = min(rate, rates(without_largest_jump(lows))[0])
    high = max(high, rise(lows) / span(tail))
    return Growth(verdict, rate, min(low, rate), high, tail[0].step, firm)


def _sharp(tail: Points, scale: Scale) -> bool:
    """Whether the noise is too small to hide a leak."""
    wobble = noise(floor(tail))
    if wobble <= max(scale.resolution, scale.negligible * span(tail)):
        return True
    return wobble <= scale.chatter and rates(tail)[2] <= scale.negligible


def _may_recur(points: Points, scale: Scale) -> bool:
    """A lone jump not long ago may be the first of a rare leak."""
    window = since(points, points[-1].step / 4)
    lasting = rise(window) - 2 * noise(window)
    return lasting > 4 * scale.resolution and largest_jump(window) > lasting / 3


def _moving(tail: Points, scale: Scale) -> bool:
    lows = floor(tail)
    if rise(lows) > 2 * noise(lows) + scale.resolution:
        return True
    before = tail[:-1]
    if tail[-1].value > max(point.value for point in before) + noise(before) + scale.resolution:
        return True
    return _trending(tail, scale) or (lows is not tail and _trending(lows, scale))


def _trending(points: Points, scale: Scale) -> bool:
    return rates(points)[0] * span(points) > scale.resolution and trend(points) > _SIGNIFICANT


def _creeping(points: Points, scale: Scale) -> bool:
    """A rise under noise can show over the whole window, though not in its later half alone."""
    window = since(points, points[-1].step / 4)
    tail = since(points, points[-1].step / 2)
    return _trending(window, scale) and rates(tail)[0] > rates(window)[0] / 3


def _dying_away(points: Points, tail: Points, scale: Scale) -> bool:
    """Still rising, but by too little to tell from a library's housekeeping."""
    gained, jump, wobble = rise(tail), largest_jump(tail), noise(tail)
    if max(jump, wobble) <= scale.chatter and gained - jump <= scale.resolution:
        return True
    last = points[-1].step
    falls = wobble > scale.resolution / 16
    if (falls or last < _VERY_LONG_RUN) and wobble <= scale.chatter and jump <= 2 * scale.chatter:
        rest = max(gained - jump, rates(without_largest_jump(tail))[0] * span(tail))
        if rest <= min(scale.chatter, (16 if falls else 4) * scale.negligible * span(tail)):
            return True
    first, second = since(points, last / 16)[0], since(points, last / 4)[0]
    if first == second or wobble >= gained / 4:
        return False
    return gained / span(tail) <= min(scale.negligible / 4, 0.3 * slope(first, second))


def _stopped_short(points: Points, scale: Scale) -> bool:
    """An unbroken rise that has ended, as when a cache is full: a short level stretch shows it."""
    last = points[-1].step
    window, tail = since(points, last / 4), since(points, last * 3 / 4)
    rungs = ladder(window, rung_for(window, noise(window)))
    unbroken = len(rungs.tops) >= 6 and rungs.longest_pause <= last / 16
    unbroken = unbroken and rungs.tops[-1].step <= tail[0].step
    return unbroken and len(tail) >= 6 and not _moving(tail, scale)


def _undecided(points: Points) -> Growth:
    """The spread is wide on purpose: it takes in the pace of the last stretch."""
    last = points[-1].step
    window = since(points, last / 4)
    rate, low, high = rates(window)
    final = rates(since(points, last * 7 / 8))[0]
    overall = slope(window[0], window[-1])
    slowing = noise(window) < rise(window) / 4 and final < 0.9 * rate
    bounds = (low, high, final, overall)
    return Growth("inconclusive", rate, min(bounds), max(bounds), window[0].step, False, slowing)
