"""Measures of a series that assume nothing about its noise."""

import itertools
import math
import statistics
from collections.abc import Sequence

from msgspec import Struct

# The lows of a series are taken from about this many stretches, and never from fewer than
# _LEAST_STRETCHES: enough to show a pace.
_STRETCHES, _LEAST_STRETCHES = 16, 12
# Noise must recur in this many stretches. One or two falls may be a long sawtooth, whose teeth
# would each pass for a leak.
_RECURRING = 4
# The trend test compares every pair of points, so a long series is thinned to this many.
_RANKED = 128


class Point(Struct, frozen=True, gc=False):
    step: int
    value: float


Points = Sequence[Point]


def since(points: Points, step: float) -> Points:
    """From the last point at or before `step`."""
    earlier = sum([point.step <= step for point in points])
    return points[max(0, earlier - 1) :]


def last(points: Points, share: float) -> Points:
    """The last `share` of the steps."""
    return since(points, points[-1].step * (1 - share))


def rise(points: Points) -> float:
    return points[-1].value - points[0].value


def span(points: Points) -> int:
    return points[-1].step - points[0].step


def slope(points: Points) -> float:
    start, end = points[0], points[-1]
    return (end.value - start.value) / (end.step - start.step)


def slopes(points: Points) -> list[float]:
    return list(map(slope, itertools.pairwise(points)))


def rates(points: Points) -> tuple[float, float, float]:
    """The median, least and greatest slope between points half the series apart."""
    far = list(map(slope, zip(points, points[len(points) // 2 :], strict=False)))
    return statistics.median(far), min(far), max(far)


def noise(points: Points) -> float:
    """The deepest fall. A leak never falls, so whatever does is something else."""
    values = [point.value for point in points]
    peak, deepest = values[0], values[0] - values[0]
    for value in values:
        if value > peak:
            peak = value
        elif peak - value > deepest:
            deepest = peak - value
    return deepest


def largest_gain(points: Points) -> float:
    """From any point to a later one."""
    return noise([Point(one.step, -one.value) for one in points])


def largest_jump(points: Points) -> float:
    return max(map(rise, itertools.pairwise(points)))


def without_largest_jump(points: Points) -> Points:
    """The same series, had its steepest interval been an ordinary one."""
    local = slopes(points)
    index = local.index(max(local)) + 1
    excess = (max(local) - statistics.median(local)) * span(points[index - 1 : index + 1])
    return [*points[:index], *(Point(one.step, one.value - excess) for one in points[index:])]


def lows(points: Points) -> Points:
    """The lowest point of each stretch, where that strips recurring noise; else `points`."""
    size = max(2, len(points) // _STRETCHES)
    # From the end, so that the last stretch is a whole one.
    starts = range(len(points) % size, len(points), size)
    deep = noise(points) / _RECURRING
    if len(starts) < _LEAST_STRETCHES or not deep:
        return points
    if sum(noise(points[start : start + size + 1]) >= deep for start in starts) < _RECURRING:
        return points
    found = [min(points[start : start + size], key=lambda point: point.value) for start in starts]
    return found if noise(found) < noise(points) else points


def trend(points: Points) -> float:
    """Mann and Kendall's test for a rising order, in standard deviations."""
    values = [point.value for point in points[:: -math.ceil(len(points) / _RANKED)]]
    count = len(values)
    order = sum(
        (later > first) - (later < first) for later, first in itertools.combinations(values, 2)
    )
    return order / math.sqrt(count * (count - 1) * (2 * count + 5) / 18)
