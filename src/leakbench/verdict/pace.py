"""A store that keeps the last few seconds grows when the steps speed up, and is no leak."""

from bisect import bisect_left
from collections.abc import Sequence

# Of the rise in the last half of the steps, what may be left once the pace is allowed for.
_UNEXPLAINED = 1 / 2
_FULL_BY = 0.45  # of the steps, so that the last half shows it full
_MOST_GAIN = 1 / 4  # of what it held; a steady leak gains as much again


def follows_pace(steps: Sequence[int], seconds: Sequence[float], values: Sequence[float]) -> bool:
    """Whether the last half rises, sample by sample, as such a store would."""
    middle = bisect_left(steps, steps[-1] / 2)
    held = values[middle] - values[1]  # the first step may load anything
    gained = values[-1] - values[middle]
    if not 0 < gained < _MOST_GAIN * held:
        return False
    half = next((i for i in range(2, middle) if values[i] - values[1] >= held / 2), None)
    if half is None or steps[half] == steps[1]:
        return False
    per_step = (values[half] - values[1]) / (steps[half] - steps[1])
    full = steps[1] + held / per_step
    if full > _FULL_BY * steps[-1]:
        return False
    kept_for = _at(full, steps, seconds) - seconds[0]
    left = [
        values[i] - per_step * (steps[i] - _at(seconds[i] - kept_for, seconds, steps))
        for i in range(middle, len(steps))
    ]
    return max(left) - min(left) < _UNEXPLAINED * gained


def _at(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    """Interpolated."""
    after = min(max(1, bisect_left(xs, x)), len(xs) - 1)
    width = xs[after] - xs[after - 1]
    share = (x - xs[after - 1]) / width if width else 0
    return ys[after - 1] + share * (ys[after] - ys[after - 1])
