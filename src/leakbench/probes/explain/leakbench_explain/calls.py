"""During which of the user's lines a figure rises. It needs no hook in any allocator."""

from __future__ import annotations

import ctypes
import linecache
import os
import re
import sys
import threading
import types
from collections import Counter
from typing import Any, Callable

from . import gauges, places
from .heap import type_module

_MOST_SITES = 40
_OUTSIDE = ("", 0, None)


def _statm(field: int, less: int | None = None) -> Callable[[], int]:
    descriptor = os.open("/proc/self/statm", os.O_RDONLY)

    def read() -> int:
        fields = os.pread(descriptor, 200, 0).split()
        return (int(fields[field]) - (int(fields[less]) if less else 0)) * gauges.PAGE

    return read


def _gauge(channel: str) -> Callable[[], int]:
    if channel in ("mapped", "addresses"):
        return _statm(1, less=2) if channel == "mapped" else _statm(0)
    if channel in ("heap", "files"):
        return gauges.heap if channel == "heap" else gauges.memory_files
    if channel == "processes":
        return lambda: len(gauges.children("self"))
    return lambda: len(gauges.listed("self", "fd" if channel == "fds" else "task"))


class Calls:
    """Reads the figure at each line of the user's, and around each library function it calls."""

    def __init__(self, home: str) -> None:
        self.home = home
        self.read: Callable[[], int] | None = None
        self.gains: Counter[Any] = Counter()
        self.packages: dict[tuple[str, int], list[str]] = {}
        self.site: tuple[str, int, Any] = _OUTSIDE
        self.last = 0

    def wait_in_new_threads(self) -> None:
        """Before Python 3.12, a thread that already runs cannot be given a tracer."""
        if not hasattr(threading, "settrace_all_threads"):
            threading.settrace(self._called)

    def start(self, channel: str, read: Callable[[], int] | None = None) -> None:
        read = read or _gauge(channel)
        self.last, self.read = read(), read
        getattr(threading, "settrace_all_threads", threading.settrace)(self._called)
        sys.settrace(self._called)
        self._on_main = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(self._trace_this_thread)
        ctypes.pythonapi.Py_AddPendingCall(self._on_main, None)
        for top in sys._current_frames().values():
            frame: Any = top
            while frame:  # a script's loop is already under way
                if places.owner(frame.f_code.co_filename) == places.USER:
                    frame.f_trace = self._in_users_frame
                frame = frame.f_back

    def _trace_this_thread(self, _: object) -> int:
        sys.settrace(self._called)
        return 0

    def _called(self, frame: Any, event: str, argument: Any) -> Any:
        if self.read is None:
            return None
        if places.owner(frame.f_code.co_filename) == places.USER:
            return self._in_users_frame
        caller = frame.f_back
        if caller and places.owner(caller.f_code.co_filename) == places.USER:
            self._enter((caller.f_code.co_filename, caller.f_lineno, frame.f_code))
            frame.f_trace_lines = False
            return self._in_callee
        return None

    def _in_callee(self, frame: Any, event: str, argument: Any) -> Any:
        if event == "return":
            self._return_from(frame)
        return self._in_callee

    def _in_users_frame(self, frame: Any, event: str, argument: Any) -> Any:
        if event == "line":
            line = (frame.f_code.co_filename, frame.f_lineno)
            self._enter((*line, None))
            if line not in self.packages:
                self.packages[line] = _named_packages(frame)
        elif event == "return":
            self._return_from(frame)
        return self._in_users_frame

    def _return_from(self, frame: Any) -> None:
        callee, caller = None, frame.f_back
        while caller and places.owner(caller.f_code.co_filename) != places.USER:
            callee, caller = caller.f_code, caller.f_back
        self._enter((caller.f_code.co_filename, caller.f_lineno, callee) if caller else _OUTSIDE)

    def _enter(self, site: tuple[str, int, Any]) -> None:
        read = self.read
        if read:
            now = read()
            self.gains[self.site] += now - self.last
            self.site, self.last = site, now

    def restart(self) -> None:
        """Forgets the gains so far, which include the tracer's own warm-up."""
        self._enter(_OUTSIDE)
        self.gains.update({site: -gain for site, gain in self.gains.items()})

    def finish(self) -> dict[str, Any]:
        self._enter(_OUTSIDE)
        self.read = None
        sys.settrace(None)
        sites = sorted(self.gains.items(), key=lambda item: -abs(item[1]))[:_MOST_SITES]
        return {
            "total": sum(self.gains.values()),
            "sites": [self._site(site, gained) for site, gained in sites if site[0] and gained],
        }

    def _site(self, site: tuple[str, int, Any], gained: int) -> dict[str, Any]:
        (file, line, callee), called = site, None
        if callee:
            name = getattr(callee, "co_qualname", callee.co_name).replace("<locals>.", "")
            called = places.place(callee.co_filename, callee.co_firstlineno, self.home)
            called["function"] = name
        packages = self.packages.get((file, line), [])
        found = places.place(file, line, self.home)
        return {"gained": gained, "line": found, "callee": called, "packages": packages}


def _named_packages(frame: Any) -> list[str]:
    """The packages of the things that its current line names."""
    names = {**frame.f_globals, **frame.f_locals}
    found = []
    for word in re.findall(r"\w+", linecache.getline(frame.f_code.co_filename, frame.f_lineno)):
        item = names.get(word)
        if issubclass(type(item), types.ModuleType):
            module = places.attributes(item).get("__name__")
        elif type(item) in (types.FunctionType, types.BuiltinFunctionType):
            module = item.__module__
        else:
            module = type_module(item if isinstance(item, type) else type(item))
        found.append(places.module_owner(module))
    return [name for name in dict.fromkeys(found) if not name.startswith("<")]
