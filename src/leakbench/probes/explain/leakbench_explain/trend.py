"""Which figures rose in two windows running, by more than they wobble."""

from __future__ import annotations

from typing import Dict, NamedTuple

Reading = Dict[int, Dict[str, int]]  # by process, then by channel
MEMORY = ("heap", "mapped", "files")
# The least gain that counts: when its pace holds, and when it does not.
_LEAST = {"heap": (512, 65_536), "addresses": (2**20, 2**26), "references": (4, 16)}
_LEAST_PAGES, _LEAST_COUNT = (32_768, 2**20), (3, 8)
_CLEAR = 10
_CHATTER = 16_384  # what a healthy process gains by the way, though not evenly


class Window(NamedTuple):
    steps: int
    readings: list[Reading]


class Rise(NamedTuple):
    process: int
    channel: str
    early: int
    late: int
    steady: bool
    clear: bool  # far above its wobble


def rises(first: Window, second: Window) -> list[Rise]:
    readings = first.readings + second.readings
    found = []
    for process, channels in readings[-1].items():
        for channel in channels:
            if all(channel in reading.get(process, ()) for reading in readings):
                series = [[one[process][channel] for one in w.readings] for w in (first, second)]
                early, late = (values[-1] - values[0] for values in series)
                fall = max(a - b for values in series for a, b in zip(values, values[1:]))
                if early > 0 and late > 0 and early + late > 3 * fall:
                    pace = (late / second.steps) / (early / first.steps)
                    small = channel == "heap" and early + late < _CHATTER
                    steady = 0.8 < pace < 1.25 if small else 0.6 < pace < 2.5
                    if early + late >= _least(channel)[not steady]:
                        clear = min(early, late) > _CLEAR * fall
                        found.append(Rise(process, channel, early, late, steady, clear))
    return found


def _least(channel: str) -> tuple[int, int]:
    paged = channel in (*MEMORY, "arrow")
    return _LEAST.get(channel, _LEAST_PAGES if paged else _LEAST_COUNT)


def settled(found: list[Rise]) -> bool:
    """Whether most of what rose has kept its pace, so that more steps would tell no more."""
    memory = [rise for rise in found if rise.channel in MEMORY]
    steady = sum(rise.late for rise in memory if rise.steady and rise.clear)
    counted = any(rise.steady for rise in found if rise.channel not in (*MEMORY, "arrow"))
    return steady > sum(rise.late for rise in memory) / 2 or (counted and not memory)
