"""During which of the user's lines a figure rises. It needs no hook in any allocator."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any, Callable

from .. import places
from . import locations
from .answers import CallSite, Gains
from .names import named_calls, named_packages
from .tracing import Tracer, is_users

_MOST_SITES = 40
OUTSIDE = ("", 0, None)


class Calls(Tracer):
    """Reads the figure at each line of the user's, and around each library function it calls."""

    def __init__(self) -> None:
        self.read: Callable[[], int] = int
        self.gains: Counter[Any] = Counter()
        self.packages: dict[tuple[str, int], list[str]] = {}
        self.named: dict[tuple[str, int], list[str]] = {}
        self.site: tuple[str, int, Any] = OUTSIDE
        self.last = 0

    def start(self, read: Callable[[], int]) -> None:
        self.read = read
        self.last = self.read()
        self.install()

    def called_other(self, frame: Any) -> Any:
        caller = frame.f_back
        if not (caller and is_users(caller)) or _is_probes(frame):
            return None
        self._enter((caller.f_code.co_filename, caller.f_lineno, frame.f_code))
        frame.f_trace_lines = False
        return self._in_callee

    def _in_callee(self, frame: Any, event: str, argument: Any) -> Any:
        if event == "return":
            self._return_from(frame)
        return self._in_callee

    def in_users_frame(self, frame: Any, event: str, argument: Any) -> Any:
        if event == "line":
            line = (frame.f_code.co_filename, frame.f_lineno)
            self._enter((*line, None))
            if line not in self.packages:
                self.packages[line], self.named[line] = named_packages(frame), named_calls(frame)
        elif event == "return":
            self._return_from(frame)
        return self.in_users_frame

    def _return_from(self, frame: Any) -> None:
        callee, caller = None, frame.f_back
        while caller and not is_users(caller):
            callee, caller = None if _is_probes(caller) else caller.f_code, caller.f_back
        self._enter((caller.f_code.co_filename, caller.f_lineno, callee) if caller else OUTSIDE)

    def _enter(self, site: tuple[str, int, Any]) -> None:
        if self.active:
            now = self.read()
            self.gains[self.site] += now - self.last
            self.site, self.last = site, now

    def restart(self) -> None:
        self._enter(OUTSIDE)
        self.gains.update({site: -gain for site, gain in self.gains.items()})

    def finish(self) -> Gains:
        self._enter(OUTSIDE)
        self.remove()
        sites = sorted(self.gains.items(), key=lambda item: -abs(item[1]))[:_MOST_SITES]
        named = [self._site(site, gained) for site, gained in sites if site[0] and gained]
        return Gains(sum(self.gains.values()), named)

    def _site(self, site: tuple[str, int, Any], gained: int) -> CallSite:
        (file, line, callee), called = site, None
        if callee:
            name = getattr(callee, "co_qualname", callee.co_name).replace("<locals>.", "")
            called = locations.place(callee.co_filename, callee.co_firstlineno)
            called = replace(called, function=name)
        packages, named = (known.get((file, line), []) for known in (self.packages, self.named))
        return CallSite(gained, locations.place(file, line), called, packages, named)


def _is_probes(frame: Any) -> bool:
    return locations.owner(frame.f_code.co_filename) == places.PROBE
