"""A series as a few lines of text."""

import bisect
from collections.abc import Callable, Sequence

_BLOCKS = " ▁▂▃▄▅▆▇█"
_ASCII = " ...::::#"
_ROWS = 5


def plot(
    steps: Sequence[int],
    values: Sequence[float],
    label: Callable[[float], str],
    *,
    least_range: float,
    width: int,
    ascii_only: bool = False,
) -> list[str]:
    """`least_range` keeps a wobble of a few bytes from filling the height."""
    blocks = _ASCII if ascii_only else _BLOCKS
    low = min(values)
    high = max(*values, low + least_range)
    top, bottom = label(high), label(low)
    margin = max(len(top), len(bottom))
    columns = max(10, width - margin - 2)
    levels = (_value_at(steps, values, steps[-1] * (n + 1) / columns) for n in range(columns))
    eighths = [1 + round((level - low) / (high - low) * (8 * _ROWS - 1)) for level in levels]
    lines = []
    for row in reversed(range(_ROWS)):
        cells = "".join(blocks[min(8, max(0, height - 8 * row))] for height in eighths)
        name = {_ROWS - 1: top, 0: bottom}.get(row, "")
        lines.append(f"{name:>{margin}} |{cells}".rstrip())
    end = f"step {steps[-1]:,}"
    return [*lines, f"{'':{margin + 2}}0{end:>{columns - 1}}"]


def _value_at(steps: Sequence[int], values: Sequence[float], step: float) -> float:
    after = min(len(steps) - 1, max(1, bisect.bisect_left(steps, step)))
    share = (step - steps[after - 1]) / max(1, steps[after] - steps[after - 1])
    return values[after - 1] + (values[after] - values[after - 1]) * min(1, max(0, share))
