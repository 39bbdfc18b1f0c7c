"""From which call on a step's objects are lost: a fork cuts the step short there, and counts them.

No count of references shows a loss where native code keeps the wrapper that holds an object.
"""

from __future__ import annotations

import ast
import inspect
import linecache
import re
import sys
import time
import tracemalloc
import types
from collections import Counter
from functools import lru_cache
from typing import Any, Callable

from .. import places
from . import emptying, figures, locations
from .answers import CallSite
from .calls import OUTSIDE, Calls
from .tracing import is_users

_OFTEN = 2  # the rounds of a loop that are cut
_MOST_OF_IT = 0.5
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_raw: Any = tracemalloc


class _Cut(BaseException):
    pass


class Cuts(Calls):
    """`lines` are the innermost ones that make the lost objects."""

    def __init__(self, lines: set[tuple[str, int]], seconds: float) -> None:
        super().__init__()
        self.lines, self.seconds = lines, seconds
        self.visits: Counter[Any] = Counter()
        self.left: list[tuple[Any, int | None]] = []  # each site, and what a cut at its end leaves
        self.fork: emptying.Fork | None = None

    def losing_site(self, step: Callable[[], object]) -> CallSite | None:
        figures.collect()  # which empties the free lists
        self.deadline = time.monotonic() + self.seconds
        self._start_counting()
        self.active = True
        sys.settrace(self._called)
        try:
            step()
        except _Cut:
            pass
        except BaseException:
            if self.fork:
                self.fork.answer(lambda: None)
            raise
        self.remove()
        if self.fork:
            self.fork.answer(self._surviving)
        self.left.append((self.site, self._surviving()))
        tracemalloc.stop()
        return self._best()

    def _called(self, frame: Any, event: str, argument: Any) -> Any:
        """What a library calls in turn is part of that library's call, and is never cut."""
        caller = frame.f_back
        if not self.active or frame.f_code.co_flags & _RESUMABLE:
            return None
        if locations.owner(caller.f_code.co_filename) == places.PROBE:
            is_step = is_users(frame) and self.site == OUTSIDE and not self.left
            return self.in_users_frame if is_step else None
        followed = caller.f_trace and is_users(caller) and _called_directly(frame)
        return super()._called(frame, event, argument) if followed else None

    def _start_counting(self) -> None:
        tracemalloc.start(1)

    def _surviving(self) -> int:
        figures.collect()
        return sum(trace[1] for trace in _raw._get_traces() if trace[2][0] in self.lines)

    def _enter(self, site: tuple[str, int, Any]) -> None:
        if not self.active or site == self.site:
            return
        left: int | None = 0 if not self.left else None
        fresh = min(self.visits[site], self.visits[self.site] - 1) < _OFTEN
        if self.left and fresh and time.monotonic() < self.deadline and _can_cut():
            fork = emptying.Fork()
            if fork.is_child:
                self.fork, self.active = fork, False
                raise _Cut
            left = fork.wait(self.seconds / 2)
            figures.collect()  # tracemalloc does not see an object that comes from a free list
        self.left.append((self.site, left))
        self.visits[site] += 1
        self.site = site

    def _best(self) -> CallSite | None:
        whole = least = self.left[-1][1] or 0
        gains: dict[Any, list[int]] = {}
        for (_, before), (site, after) in zip(self.left[-2::-1], self.left[::-1]):
            # What a later line gives back was not lost.
            least = least if after is None else min(least, after)
            if before is not None and after is not None and site != OUTSIDE:
                gains.setdefault(site, []).append(least - min(least, before))
        totals = {site: self.visits[site] * sum(one) / len(one) for site, one in gains.items()}
        best = max(totals, key=totals.__getitem__, default=None)
        if best is None or not totals[best] >= _MOST_OF_IT * whole > 0:
            return None
        later = {site[:2] for site, _ in self.left[[s for s, _ in self.left].index(best) :]}
        found = self._site(best, int(totals[best]))
        found.later = [locations.place(*line) for line in later - {best[:2], OUTSIDE[:2]}]
        return found


class HeapCuts(Cuts):
    """Counts all of malloc's bytes: a later call may keep a native object from being freed."""

    def _start_counting(self) -> None:
        self.before = figures.heap()
        fork = emptying.Fork()
        if fork.is_child:
            fork.answer(self._surviving)
        self.in_any_fork = fork.wait(self.seconds / 2) or 0

    def _surviving(self) -> int:
        figures.collect()
        return figures.heap() - self.before - (self.in_any_fork if self.fork else 0)


def _called_directly(frame: Any) -> bool:
    """Whether the caller's line names it. Native code between the two would run its handlers."""
    caller, code = frame.f_back, frame.f_code
    source = linecache.getline(caller.f_code.co_filename, caller.f_lineno)
    variables = {**caller.f_globals, **caller.f_locals}
    for first, *rest in (name.split(".") for name in re.findall(r"([\w.]+)\(", source)):
        item = variables.get(first)
        for name in rest:
            item = inspect.getattr_static(item, name, None)
        kind = item if issubclass(type(item), type) else type(item)
        method = inspect.getattr_static(kind, "__init__" if kind is item else "__call__", None)
        codes = [one.__code__ for one in (item, method) if type(one) is types.FunctionType]
        if code in codes or [first, *rest][-1] == code.co_name:
            return True
    return code.co_name in ("<listcomp>", "<dictcomp>", "<setcomp>")


def _can_cut() -> bool:
    """Only where that runs none of the workload's code, such as a `finally`."""
    frame: Any = sys._getframe()
    while frame.f_code is not Cuts.losing_site.__code__:
        if is_users(frame):
            guarded = _guarded(frame.f_code.co_filename)
            if guarded is None or frame.f_lineno in guarded:
                return False
        frame = frame.f_back
    return True


@lru_cache(maxsize=None)
def _guarded(file: str) -> set[int] | None:
    """The lines from which any exception would run more code. None if there is no source."""
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return None
    lines: set[int] = set()
    for node in ast.walk(tree):
        caught = [one.type for one in getattr(node, "handlers", ())]
        catches_all = any(one is None or "BaseException" in ast.dump(one) for one in caught)
        if isinstance(node, ast.With) or getattr(node, "finalbody", None) or catches_all:
            numbers = [getattr(part, "lineno", 0) for part in ast.walk(node)]
            lines.update(range(numbers[0], max(numbers) + 1))
    return lines if tree.body else None
