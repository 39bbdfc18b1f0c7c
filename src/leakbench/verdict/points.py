"""Measures of a series that assume nothing about its noise."""

import itertools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

_BLOCKS = 16
_RANKED = 128


class Point(NamedTuple):
    step: int
    value: float


Points = Sequence[Point]


def since(points: Points, step: float) -> Points:
    """From the last point at or before `step`."""
    earlier = sum(point.step <= step for point in points)
    return points[max(0, earlier - 1) :]


def rise(points: Points) -> float:
    return points[-1].value - points[0].value


def span(points: Points) -> int:
    return points[-1].step - points[0].step


def slope(first: Point, last: Point) -> float:
    return (last.value - first.value) / (last.step - first.step)


def slopes(points: Points) -> list[float]:
    return [slope(*pair) for pair in itertools.pairwise(points)]


def rates(points: Points) -> tuple[float, float, float]:
    """The median, least and greatest slope between points half the series apart."""
    far = [slope(*pair) for pair in zip(points, points[len(points) // 2 :], strict=False)]
    return statistics.median(far), min(far), max(far)


def noise(points: Points) -> float:
    """The deepest fall. A leak never falls, so whatever does is something else."""
    values = [point.value for point in points]
    peaks = itertools.accumulate(values, max)
    return max(peak - value for peak, value in zip(peaks, values, strict=True))


def largest_jump(points: Points) -> float:
    return max(after.value - before.value for before, after in itertools.pairwise(points))


def without_largest_jump(points: Points) -> Points:
    """The same series, had its steepest interval been an ordinary one."""
    local = slopes(points)
    index = local.index(max(local)) + 1
    excess = (max(local) - statistics.median(local)) * span(points[index - 1 : index + 1])
    return [*points[:index], *(Point(step, value - excess) for step, value in points[index:])]


def floor(points: Points) -> Points:
    """The lowest point of each stretch, where that strips recurring noise; else `points`."""
    size = max(2, len(points) // _BLOCKS)
    # From the end, so that the last stretch is a whole one.
    starts = range(len(points) % size, len(points), size)
    deep = noise(points) / 4
    if len(starts) < 12 or not deep:
        return points
    # One or two falls may be a long sawtooth, whose teeth would each pass for a leak.
    if sum(noise(points[start : start + size + 1]) >= deep for start in starts) < 4:
        return points
    lows = [min(points[start : start + size], key=lambda point: point.value) for start in starts]
    return lows if noise(lows) < noise(points) else points


def trend(points: Points) -> float:
    """Mann and Kendall's test for a rising order, in standard deviations."""
    values = [point.value for point in points[:: -math.ceil(len(points) / _RANKED)]]
    count = len(values)
    order = sum(
        (later > first) - (later < first) for later, first in itertools.combinations(values, 2)
    )
    return order / math.sqrt(count * (count - 1) * (2 * count + 5) / 18)
