"""During which of the user's lines an object gains a reference that no Python object holds.

One line often makes an object and a later one loses it, and only the second is at fault.
"""

from __future__ import annotations

import linecache
import re
import sys
import types
from collections import Counter
from typing import Any

from . import locations
from .answers import Losses
from .heap import referents_finder, type_name
from .names import named_calls
from .tracing import Tracer

_MOST_NEAR, _MOST_PARTS, _MOST_RESULTS = 400, 64, 16
_SHARED = (type, types.ModuleType, types.FunctionType, types.CodeType, types.FrameType)
_MOST_REFERENCES = 50  # with more, the rest of the program moves the count too


class References(Tracer):
    def __init__(self) -> None:
        self.kinds: set[str] = set()
        self.gains: Counter[tuple[str, int]] = Counter()
        self.named: dict[tuple[str, int], list[str]] = {}
        # By frame: its line, the names there, the counts before it, and what its calls returned.
        self.running: dict[int, tuple[int, set[str], dict[int, int], list[Any]]] = {}

    def start(self, kinds: list[str]) -> None:
        self.kinds, self.referents = set(kinds), referents_finder()
        self.install()

    def in_users_frame(self, frame: Any, event: str, argument: Any) -> Any:
        if self.active and event in ("line", "return"):
            file = frame.f_code.co_filename
            if id(frame) in self.running:
                line, names, before, results = self.running.pop(id(frame))
                after = self._unexplained(frame, names, results, [argument])
                self.gains[file, line] += sum(after[k] - n for k, n in before.items() if k in after)
                del results
            if event == "line":
                if (file, frame.f_lineno) not in self.named:
                    self.named[file, frame.f_lineno] = named_calls(frame)
                names = set(re.findall(r"\w+", linecache.getline(file, frame.f_lineno)))
                before = self._unexplained(frame, names, [], [])
                self.running[id(frame)] = frame.f_lineno, names, before, []
            else:
                self._returned(frame, [argument])
        return self.in_users_frame

    def called_other(self, frame: Any) -> Any:
        if id(frame.f_back) not in self.running:
            return None
        frame.f_trace_lines = False
        return self._in_callee

    def _in_callee(self, frame: Any, event: str, argument: Any) -> Any:
        if self.active and event == "return":
            self._returned(frame, [argument])
        return self._in_callee

    def _returned(self, frame: Any, passing: list[Any]) -> None:
        """A result that goes straight into another call has no name, so it is kept in sight."""
        if id(frame.f_back) in self.running and passing[0] is not None:
            _, _, before, results = self.running[id(frame.f_back)]
            if len(results) < _MOST_RESULTS:
                results.append(passing[0])
                for key, count in self._unexplained(frame, set(), results, passing).items():
                    before.setdefault(key, count)

    def _unexplained(
        self, frame: Any, names: set[str], results: list[Any], passing: list[Any]
    ) -> dict[int, int]:
        """For the objects near those variables: their references, less the ones that are seen.

        `passing` has what the frame is returning, which the interpreter and the tracer hold too.
        """
        variables = {**frame.f_globals, **frame.f_locals}
        near = {id(variables[name]): variables[name] for name in names if name in variables}
        near.update(zip(map(id, results), results))
        held = Counter(map(id, (*variables.values(), *results, *passing * 3)))
        # Before Python 3.13, reading a function's variables keeps a copy of them.
        if type(frame.f_locals) is dict and frame.f_locals is not frame.f_globals:
            held.update(map(id, frame.f_locals.values()))
        del variables
        pending = list(near)
        for key in pending:
            if not issubclass(type(near[key]), _SHARED):
                parts = self.referents(near[key])
                held.update(map(id, parts))
                if len(parts) <= _MOST_PARTS and len(near) < _MOST_NEAR:
                    found = {id(part): part for part in parts if id(part) not in near}
                    near.update(found)
                    pending += found
                parts, found = [], {}
        near[0] = object()  # to count what the counting itself adds
        counts = {
            key: sys.getrefcount(near[key]) - sys.getrefcount(near[0]) - held[key]
            for key in near
            if key and type_name(type(near[key])) in self.kinds
        }
        for key in counts.keys() & map(id, passing):
            counts[key] = max(0, counts[key])  # Python 3.14 may only have borrowed it
        return {key: count for key, count in counts.items() if count < _MOST_REFERENCES}

    def finish(self, steps: int) -> Losses:
        self.remove()
        self.running.clear()
        named = [(locations.place(*line), calls) for line, calls in self.named.items() if calls]
        for line, gained in self.gains.most_common(1):
            # What one line hands to an object out of sight, another may take back.
            if min(gained, sum(self.gains.values())) >= steps / 2:
                return Losses(locations.place(*line), named)
        return Losses(None, named)
