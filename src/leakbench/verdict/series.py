"""The decision rule, on one plain series: does it keep growing?"""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Verdict = Literal["growing", "plateau", "flat", "inconclusive"]

_MIN_SAMPLES = 12


@dataclass(frozen=True)
class Growth:
    """A verdict, with the rate per step over the later samples and its spread."""

    verdict: Verdict
    rate: float = 0
    low: float = 0
    high: float = 0


def judge(steps: Sequence[int], values: Sequence[float], resolution: float) -> Growth:
    """`resolution` is the least rise that means anything for this series."""
    if len(steps) < _MIN_SAMPLES:
        return Growth("inconclusive")
    last = steps[-1]
    points = list(zip(steps, values, strict=True))
    rate, low, high = _rate([point for point in points if point[0] >= last / 4])
    # A leak lifts the floor of every doubling window; noise and single jumps do not.
    windows = [[p for p in points if last / 2 / n < p[0] <= last / n] for n in (4, 2, 1)]
    if not all(windows):
        return Growth("inconclusive", rate, low, high)
    floors = [min(value for _, value in window) for window in windows]
    late = _rate(windows[-1])[0]
    if rate * last / 2 < resolution or late <= 0:
        grew = floors[-1] - min(values) > 10 * max(resolution, abs(late) * last)
        return Growth("plateau" if grew else "flat", late, min(low, late), max(high, late))
    rising = floors[0] < floors[1] < floors[2] and low > 0
    steady = late >= rate / 2
    return Growth("growing" if rising and steady else "inconclusive", rate, low, high)


def _rate(points: Sequence[tuple[int, float]]) -> tuple[float, float, float]:
    """The median, least and greatest slope between points half the window apart."""
    half = len(points) // 2
    slopes = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in zip(points, points[half:], strict=False)]
    return statistics.median(slopes), min(slopes), max(slopes)
