"""Empties a library's containers in the process itself, where a fork has freed only a part.

A library may free native memory on a thread of its own, or at its next call. A fork has neither.
"""

from __future__ import annotations

import time
from typing import Callable

from . import gauges
from .emptying import Empty

_SETTLING = 0.1  # seconds


def freed_per_step(empties: list[Empty], run: Callable[[int], None], steps: int) -> float:
    def in_use() -> int:
        time.sleep(_SETTLING)
        gauges.collect(always=True)
        found = gauges.read()
        return found["heap"] + found["mapped"]

    def emptied() -> int:
        for empty in empties:
            empty()
        gauges.collect(always=True)
        run(1)
        return in_use()

    start = emptied()  # what has piled up so far, and the last of it that something else holds
    run(steps)
    full = in_use()
    return (full - emptied() + (full - start) / steps) / (steps + 1)
