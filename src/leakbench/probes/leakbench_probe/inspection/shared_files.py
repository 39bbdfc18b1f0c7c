"""The workload's closed files under /dev/shm. Other programs write there too, so it is tested."""

from __future__ import annotations

import os
import re
import time
from collections import Counter
from contextlib import suppress
from typing import Any, Callable

from . import gauges

FOLDER = "/dev/shm/"
_LEAST = 65_536
_PAUSES = (0.11, 0.17, 0.13)  # seconds at least; unequal, so that no other writer keeps in step
_SETTLING = 0.03
_SAME_START = 3  # letters, of the names that belong together
_LISTING_SECONDS = 2
_VARYING = re.compile(r"(?<![a-z0-9])(?=[a-f]*\d)[0-9a-f]{3,}(?![a-z0-9])")


class SharedFiles:
    def __init__(self) -> None:
        self.at_start = _sizes()

    def own(self, steps_for: Callable[[float], int]) -> dict[str, Any] | None:
        """Those that grow in each burst of steps, and in no pause between them."""
        now = _sizes()
        groups: set[str] = set()
        # A folder that has appeared since the start is the first of many, or the one that fills.
        for sizes in (self.at_start, now):
            self.folders = {_top(path) for path in sizes if "/" in path}
            groups |= {key for key, n in self._gains(self.at_start, now).items() if n >= _LEAST}
        first, steps = now, 0
        gained: Counter[str] = Counter()
        for pause in _PAUSES:
            if not groups:
                return None
            started = time.monotonic()
            steps += steps_for(pause)
            pause = max(pause, time.monotonic() - started)
            time.sleep(_SETTLING)
            stepped = _sizes()
            time.sleep(pause)
            rested = _sizes()
            busy, idle = self._gains(now, stepped), self._gains(stepped, rested)
            groups = {key for key in groups if busy[key] > 0 and idle[key] <= busy[key] / 10}
            gained.update(busy)
            now = rested
        if not groups:
            return None
        self.group = max(groups, key=gained.__getitem__)
        grown = [p for p, n in now.items() if self._key(p) == self.group and n > first.get(p, 0)]
        if not grown:
            return None
        return {"name": _name(grown), "per_step": gained[self.group] / steps}

    def gauge(self) -> Callable[[], int]:
        """Of those that own() has found. It lists them only when the folder's use has changed."""
        free, total, spent = -1, 0, 0.0

        def read() -> int:
            nonlocal free, total, spent
            now, started = os.statvfs(FOLDER).f_bfree, time.monotonic()
            if now != free and spent < _LISTING_SECONDS:
                free, total = now, self._gains({}, _listed())[self.group]
                spent += time.monotonic() - started
            return total

        return read

    def _key(self, path: str) -> str:
        return _top(path) + "/" if _top(path) in self.folders else path[:_SAME_START]

    def _gains(self, before: dict[str, int], after: dict[str, int]) -> Counter[str]:
        gains: Counter[str] = Counter()
        for path in {*before, *after}:
            gains[self._key(path)] += after.get(path, 0) - before.get(path, 0)
        return gains


def _top(path: str) -> str:
    return path.partition("/")[0]


def _name(paths: list[str]) -> str:
    """Their folder, or how their names start; without the parts that differ from run to run."""
    start = os.path.commonprefix(paths)  # noqa: RUF071 (a part of a name is wanted)
    whole = len(set(paths)) == 1
    name = _top(start) + "/" if "/" in start else start + "*" * (not whole)
    return FOLDER + re.sub(r"\*[-_*]*\*", "*", _VARYING.sub("*", name))


def _sizes() -> dict[str, int]:
    """Without the files that are open or mapped, which count as the process's own memory."""
    sizes = _listed()
    for pid in (os.getpid(), *gauges.descendants()) if sizes else ():
        names = re.findall(rf" ({FOLDER}.*)", os.fsdecode(gauges.proc(pid, "maps")))
        for number in gauges.listed(pid, "fd"):
            with suppress(OSError):
                names.append(os.readlink(f"/proc/{pid}/fd/{number}"))
        for name in names:
            if name.startswith(FOLDER):
                sizes.pop(name[len(FOLDER) :], None)
    return sizes


def _listed() -> dict[str, int]:
    sizes = {}
    for folder, _, names in os.walk(FOLDER):
        for path in (os.path.join(folder, name) for name in names):
            with suppress(OSError):
                status = os.lstat(path)
                if status.st_uid == os.geteuid():
                    sizes[path[len(FOLDER) :]] = status.st_blocks * 512
    return sizes
