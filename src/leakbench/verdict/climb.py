"""Has a series kept rising, at an undiminished pace, up to its end?"""

import math
import statistics
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from leakbench.verdict.points import Points, noise, rates, rise, since, slope, slopes, span, trend

# A rise must be this many times the deepest fall. Noise that wanders seldom gets so far.
ABOVE_NOISE = 4
# A new height is at least this share of the whole rise, so that jitter makes none.
_FINEST = 1 / 50
# The new heights that show a pace. Fewer will do without noise, if they are this even in pace.
_RISES, _CLEAN_RISES, _EVEN = 8, 5, 2
# The later pace, as a share of the earlier. Where the two lie far apart in steps it may fall
# further: by half for 32 times the steps, which a square root or a logarithm exceeds.
_PACE, _PACE_OF_FEW, _PACE_DECAY = 0.87, 0.75, -0.2
# The pause at the end, against the longest before it. A doubling buffer's pauses double too.
_LAST_PAUSE = 2.5
# Paces within this share of each other are the same amount, again and again.
_EXACT = 0.01
# Below these shares of the pace before, the later half or the last stretch is slowing.
_SLOWING, _SLOWING_AT_END = 0.97, 0.8
# A trend, in standard deviations: noise alone passes this about once in 300 series.
SIGNIFICANT = 2.7
# The share of samples at which fresh noise must change sides; half are expected.
_CROSSINGS = 0.4
# What a timer keeps: this many jumps, alike in size and in spacing within this factor.
_TICKS, _ALIKE = 3, 1.5


class Rises(NamedTuple):
    """Where a series reached each new height. A ramp and a staircase then look alike."""

    tops: Points
    feet: Points  # the point before each top

    @property
    def longest_pause(self) -> int:
        pauses = zip(self.tops, self.feet[1:], strict=False)
        return max((foot.step - top.step for top, foot in pauses), default=0)


@dataclass(frozen=True)
class Climb:
    rate: float
    low: float
    high: float
    start: int
    gained: float
    exact: bool = False
    slowing: bool = False


def rises(points: Points, least: float) -> Rises:
    tops, feet, level = [], [], points[0].value
    for before, point in pairwise(points):
        if point.value - level > least:
            tops.append(point)
            feet.append(before)
            level = point.value
    return Rises(tops, feet)


def least_rise(window: Points, wobble: float) -> float:
    return max(wobble / 2, rise(window) * _FINEST)


def climb(window: Points, wobble: float, whole: Points = ()) -> Climb | None:
    """`wobble` is the noise. A rare leak may need its earlier jumps, from the `whole` series."""
    if rise(window) <= ABOVE_NOISE * wobble:
        return None
    least, clean = least_rise(window, wobble), wobble <= rise(window) * _FINEST
    found = rises(window, least)
    if few := len(found.tops) < _RISES:
        if not (whole and clean):
            return None
        count = max(_CLEAN_RISES, len(found.tops))
        found = Rises(*(part[-count:] for part in rises(whole, least)))
        if len(found.tops) < _CLEAN_RISES:
            return None
    tops, feet = found
    early, late = _halves(tops)
    pace = min(_PACE_OF_FEW if few else _PACE, (tops[-1].step / tops[0].step) ** _PACE_DECAY)
    # By the ends and by the median, as one late jump can prop up the first.
    if slope(late) < pace * slope(early) or _usual(late) < pace**2 * _usual(early):
        return None
    if few and max(slopes(tops)) > _EVEN * min(slopes(tops)):
        return None
    next_due = (least + least / 2 + wobble) / slope(tops)
    if window[-1].step - tops[-1].step > _LAST_PAUSE * found.longest_pause + next_due:
        return None
    # Between feet, so that room reserved ahead of need does not count. Under noise, though, the
    # points that set a new height are a biased few.
    rate, low, high = rates(feet if clean else since(window, feet[0].step))
    usual = _usual(tops)
    stray = statistics.median(abs(one / usual - 1) for one in slopes(tops))
    slowing = _usual(late) < _SLOWING * _usual(early)
    slowing = slowing or slope([tops[-2], window[-1]]) < _SLOWING_AT_END * _usual(late)
    exact = max(stray, wobble / rise(tops)) <= _EXACT
    growth = Climb(rate, low, high, feet[0].step, rise(tops), exact, slowing and not few)
    return growth if rate > 0 else None


def drift(window: Points) -> Climb | None:
    """A straight rise that is smaller than its noise, where that noise is new at each sample."""
    early, late = window[: len(window) // 2], window[len(window) // 2 :]
    if len(early) < _RISES or min(trend(window) / 2, trend(early), trend(late)) < SIGNIFICANT:
        return None
    rate, first, second = (rates(part)[0] for part in (window, early, late))
    if not 0 < _PACE_OF_FEW * first <= second <= _EVEN * first:
        return None
    # Noise that wanders can rise for a long time. It stays on one side of the line for long, too.
    residues = [point.value - rate * point.step for point in window]
    middle = statistics.median(residues)
    crossings = sum((a > middle) != (b > middle) for a, b in pairwise(residues))
    if crossings < _CROSSINGS * len(window):
        return None
    paces = (rate, first, second)
    return Climb(rate, min(paces), max(paces), window[0].step, rate * span(window))


def ticks(points: Points, least: float) -> Climb | None:
    """Alike jumps of over `least` at even intervals, where a point's `step` is a time."""
    found = rises(points, max(least, ABOVE_NOISE * noise(points)))
    tops, feet = (part[-_CLEAN_RISES:] for part in found)
    if len(tops) < _TICKS:
        return None
    sizes = list(map(rise, zip(feet, tops, strict=True)))
    gaps = [after.step - before.step for before, after in pairwise(tops)]
    overdue = points[-1].step - tops[-1].step > _ALIKE * max(gaps)
    late = max(map(span, zip(feet, tops, strict=True)))  # a jump is seen up to a stride late
    if overdue or max(sizes) > _ALIKE * min(sizes) or max(gaps) - late > _ALIKE * min(gaps):
        return None
    return Climb(slope(tops), min(slopes(tops)), max(slopes(tops)), feet[0].step, sum(sizes))


def _halves(tops: Points) -> tuple[Points, Points]:
    """Split by ratio, as containers grow by ratio: each half then holds as many of their jumps."""
    middle = math.sqrt(tops[0].step * tops[-1].step)
    index = min(range(2, len(tops) - 2), key=lambda index: abs(tops[index].step - middle))
    return tops[: index + 1], tops[index:]


def _usual(tops: Points) -> float:
    return statistics.median(slopes(tops))
