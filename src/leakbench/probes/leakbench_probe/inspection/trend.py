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
    written: int | None  # of a heap that grows in jumps, the part that was written to


def rises(first: Window, second: Window) -> list[Rise]:
    readings = first.readings + second.readings
    found = []
    for process, channels in readings[-1].items():
        for channel in channels:
            if channel != "written" and all(
                channel in reading.get(process, ()) for reading in readings
            ):
                series = [[one[process][channel] for one in w.readings] for w in (first, second)]
                early, late = (values[-1] - values[0] for values in series)
                fall = max(a - b for values in series for a, b in zip(values, values[1:]))
                if early > 0 and late > 0 and early + late > 3 * fall:
                    pace = (late / second.steps) / (early / first.steps)
                    small = channel == "heap" and early + late < _CHATTER
                    steady = 0.8 < pace < 1.25 if small else 0.6 < pace < 2.5
                    if early + late >= _least(channel)[not steady]:
                        clear = min(early, late) > _CLEAR * fall
                        jumps = channel == "heap" and all(map(_jumps, series))
                        written = _written(process, first, second) if jumps else None
                        found.append(Rise(process, channel, early, late, steady, clear, written))
    return found


def _jumps(values: list[int]) -> bool:
    """Whether it stood still for most of the window, as under an arena that doubles."""
    gains = [b - a for a, b in zip(values, values[1:])]
    still = sum(gain < sum(gains) / len(gains) / 10 for gain in gains)
    return len(gains) > 3 and still > len(gains) / 2


def _written(process: int, *windows: Window) -> int:
    edges = [(one.readings[0][process], one.readings[-1][process]) for one in windows]
    return sum(last.get("written", 0) - first.get("written", 0) for first, last in edges)


def _least(channel: str) -> tuple[int, int]:
    paged = channel in (*MEMORY, "arrow")
    return _LEAST.get(channel, _LEAST_PAGES if paged else _LEAST_COUNT)


def settled(found: list[Rise]) -> bool:
    """Whether most of what rose has kept its pace, so that more steps would tell no more."""
    memory = [rise for rise in found if rise.channel in MEMORY]
    steady = sum(rise.late for rise in memory if rise.steady and rise.clear)
    counted = any(rise.steady for rise in found if rise.channel not in (*MEMORY, "arrow"))
    return steady > sum(rise.late for rise in memory) / 2 or (counted and not memory)


def taken(start: dict[str, int], warm: dict[str, int], windows: list[Window]) -> dict[str, int]:
    """What the main process has gained and kept, without the censuses between the windows."""
    found = {}
    for channel in ("heap", "written", "mapped"):
        series = [[reading[0][channel] for reading in one.readings] for one in windows]
        gained = warm[channel] - start[channel] + sum(one[-1] - one[0] for one in series)
        found[channel] = gained - (series[-1][-1] - min(series[-1]))
    return found
