"""Follows the user's lines on every thread that can be reached."""

from __future__ import annotations

import ctypes
import sys
import threading
from typing import Any

from .. import places
from . import locations


class Tracer:
    active = False

    def wait_in_new_threads(self) -> None:
        """Before Python 3.12, a thread that already runs cannot be given a tracer."""
        if not hasattr(threading, "settrace_all_threads"):
            threading.settrace(self._called)

    def install(self) -> None:
        self.active = True
        getattr(threading, "settrace_all_threads", threading.settrace)(self._called)
        sys.settrace(self._called)
        # The main thread can be asked to do it itself.
        self._on_main = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(self._trace_this_thread)
        ctypes.pythonapi.Py_AddPendingCall(self._on_main, None)
        for top in sys._current_frames().values():
            frame: Any = top
            while frame:  # a script's loop is already under way
                if is_users(frame):
                    frame.f_trace = self.in_users_frame
                frame = frame.f_back

    def remove(self) -> None:
        self.active = False
        sys.settrace(None)

    def _trace_this_thread(self, _: object) -> int:
        sys.settrace(self._called)
        return 0

    def _called(self, frame: Any, event: str, argument: Any) -> Any:
        if not self.active:
            return None
        return self.in_users_frame if is_users(frame) else self.called_other(frame)

    def in_users_frame(self, frame: Any, event: str, argument: Any) -> Any:
        raise NotImplementedError

    def called_other(self, frame: Any) -> Any:
        """The tracer for a function that is not the user's, if it needs one."""
        return None


def is_users(frame: Any) -> bool:
    return locations.owner(frame.f_code.co_filename) == places.USER
