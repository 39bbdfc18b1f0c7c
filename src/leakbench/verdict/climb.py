"""Has a series kept rising, at an undiminished pace, up to its end?"""

import itertools
import math
import statistics
from dataclasses import dataclass, replace

from leakbench.verdict.points import (
    Point,
    Points,
    noise,
    rates,
    rise,
    since,
    slope,
    slopes,
    span,
    trend,
)

_RUNGS = 50  # the finest division of a rise
_MANY = 8
_FEW = 4


@dataclass(frozen=True)
class Ladder:
    """Where a series reached each new height. A ramp and a staircase then look alike."""

    tops: Points
    feet: Points  # the point before each top
    end: Point
    rung: float

    @property
    def longest_pause(self) -> int:
        pauses = zip(self.tops, self.feet[1:], strict=False)
        return max((foot.step - top.step for top, foot in pauses), default=0)

    def last(self, count: int) -> "Ladder":
        return Ladder(self.tops[-count:], self.feet[-count:], self.end, self.rung)


@dataclass(frozen=True)
class Climb:
    rate: float
    low: float
    high: float
    start: int
    gained: float
    noise: float
    exact: bool  # the same amount, again and again
    slowing: bool
    precise: bool


def ladder(points: Points, rung: float) -> Ladder:
    tops, feet, level = [], [], points[0].value
    for index, point in enumerate(points):
        if point.value - level > rung:
            tops.append(point)
            feet.append(points[index - 1])
            level = point.value
    return Ladder(tops, feet, points[-1], rung)


def rung_for(points: Points, wobble: float) -> float:
    return max(wobble / 2, rise(points) / _RUNGS)


def climb(window: Points, wobble: float) -> Climb | None:
    """Many rises, the later ones keeping pace with the earlier. `wobble` is the noise."""
    if rise(window) <= 4 * wobble:
        return None
    rungs = ladder(window, rung_for(window, wobble))
    tops = rungs.tops
    if len(tops) < _MANY:
        return None
    early, late = _halves(tops)
    # A rate that halves as the steps grow 32-fold still passes; a square root does not.
    pace = min(0.87, (tops[-1].step / tops[0].step) ** -0.2)
    if slope(late[0], late[-1]) < pace * slope(early[0], early[-1]):
        return None
    if _typical(late) < pace**2 * _typical(early):
        return None
    # Under noise, the points that set a new height are a biased few.
    return _unless_stopped(rungs, wobble, window if wobble > rise(window) / _RUNGS else None)


def staircase(points: Points) -> Climb | None:
    """A few rises, all at one pace: a rare leak, or a buffer that doubles."""
    window = since(points, points[-1].step / 4)
    rungs = ladder(points, rung_for(window, 0)).last(_FEW + 1)
    if rise(window) <= 0 or len(rungs.tops) <= _FEW:
        return None
    paces = slopes(rungs.tops)
    wobble = noise(since(points, rungs.feet[0].step))
    # A jump is seen up to a stride late, which blurs the pace most where the gaps are widest.
    least = min(0.85, (rungs.tops[-1].step / rungs.tops[0].step) ** -0.14)
    if wobble > rungs.rung or max(paces) > 1.6 * min(paces) or paces[-1] < least * paces[0]:
        return None
    if rungs.feet[0].step > rungs.end.step / 2:  # many rises, which are for `climb` to judge
        return None
    # Five jumps, each seen a little late, cannot show a slight change of pace.
    found = _unless_stopped(rungs, wobble)
    return found and replace(found, slowing=False)


def drift(window: Points) -> Climb | None:
    """A straight rise that is smaller than the noise on it, where that noise has no memory."""
    if len(window) < 40 or rise(window) > 8 * noise(window) or trend(window) < 6:
        return None
    early, late = window[: len(window) // 2], window[len(window) // 2 :]
    rate, (first, *_), (second, *_) = rates(window)[0], rates(early), rates(late)
    if min(trend(early), trend(late)) < 2.5 or not 0.7 * first <= second <= 2 * first:
        return None
    residues = [point.value - rate * point.step for point in window]
    middle = statistics.median(residues)
    crossings = sum((a > middle) != (b > middle) for a, b in itertools.pairwise(residues))
    if crossings < 0.4 * len(window):  # half are expected
        return None
    low, high = min(rate, first, second), max(rate, first, second)
    gained = rate * span(window)
    return Climb(rate, low, high, window[0].step, gained, noise(window), False, False, False)


def _unless_stopped(rungs: Ladder, wobble: float, noisy: Points | None = None) -> Climb | None:
    tops = rungs.tops
    due = (1.5 * rungs.rung + wobble) / slope(tops[0], tops[-1])
    # The pauses of a doubling buffer double too.
    if rungs.end.step - tops[-1].step > 2.5 * rungs.longest_pause + due:
        return None
    early, late = _halves(tops)
    usual = _typical(tops)
    strays = [abs(pace - usual) for pace in slopes(tops)]
    # Between feet, so that room reserved ahead of need does not count.
    rate, low, high = rates(since(noisy, rungs.feet[0].step) if noisy else rungs.feet)
    if rate <= 0:
        return None
    return Climb(
        rate,
        low,
        high,
        start=rungs.feet[0].step,
        gained=rise(tops),
        noise=wobble,
        exact=statistics.median(strays) <= usual / 100,
        slowing=_typical(late) < 0.97 * _typical(early)
        or slope(tops[-2], rungs.end) < 0.8 * _typical(late),
        precise=rise(tops) >= 10 * wobble and (high - low <= rate / 4 or not rungs.longest_pause),
    )


def _halves(tops: Points) -> tuple[Points, Points]:
    """Split by ratio, as containers grow by ratio: each half then holds as many of their jumps."""
    middle = math.sqrt(tops[0].step * tops[-1].step)
    index = min(range(2, len(tops) - 2), key=lambda index: abs(tops[index].step - middle))
    return tops[: index + 1], tops[index:]


def _typical(tops: Points) -> float:
    return statistics.median(slopes(tops))
