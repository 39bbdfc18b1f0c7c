"""What the marks in the user's code call; marking.py puts them there."""

from __future__ import annotations

import errno
import sys
import threading
from contextlib import nullcontext
from typing import Any

from . import failures, notes

NAME = "__leakbench_marks__"
_LEFT = "_leakbench_left"  # on an error: the marked functions that it has left
# No program means to meet these in every pass.
_NEVER_MEANT = (ImportError, NameError, AttributeError, OSError)
_OF_CONTAINMENT = (errno.EROFS, errno.EXDEV, errno.EOVERFLOW)

told: set[tuple[str, str]] = set()  # since the last sample; once is enough


def _tell(site: str, event: str, facts: dict[str, Any] | None = None) -> None:
    if (site, event) not in told:
        told.add((site, event))
        if facts is None or notes.describe(site, facts):
            notes.count(site, event)


class Attempt:
    """Around the body of a `try`."""

    def __init__(self, site: str, last_line: int, loops: bool) -> None:
        self._site, self._last_line, self._loops = site, last_line, loops

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: object, entry: object) -> None:
        if kind is None and (self._site, "passed") not in told:
            _tell(self._site, "passed")

    def caught(self, catch_all: bool, speaks: bool) -> None:
        """An error that is caught by name or in silence may be the very work."""
        error, entry = sys.exc_info()[1:]
        if error is None or entry is None:
            return
        for site in vars(error).pop(_LEFT, ()):  # the user's own code has the last word on it
            _tell(site, "passed")
        if (self._site, "failed") in told:
            return
        skipped = entry.tb_lineno < self._last_line
        if (
            speaks
            or (catch_all and (skipped or isinstance(error, _NEVER_MEANT)))
            or getattr(error, "errno", 0) in _OF_CONTAINMENT
        ):
            self.failed(error)

    def failed(self, error: BaseException) -> None:
        if not failures.is_failure(error):
            return
        if self._loops and threading.current_thread() is not threading.main_thread():
            failures.died(error, "a thread's loop")
        _tell(self._site, "failed", failures.facts(error, "caught"))


class Call:
    """Around the body of a function that a library may call, and hide the errors of."""

    def __init__(self, site: str, raises_at: set[int]) -> None:
        self._site, self._raises_at = site, raises_at

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: Any, entry: Any) -> None:
        if kind is None:
            if (self._site, "passed") not in told:
                _tell(self._site, "passed")
        elif failures.is_failure(error) and not (_is_a_response(error) or self._is_meant(entry)):
            vars(error)[_LEFT] = (*vars(error).get(_LEFT, ()), self._site)
            if (self._site, "failed") not in told:
                _tell(self._site, "failed", failures.facts(error, "caught"))

    def _is_meant(self, entry: Any) -> bool:
        file = entry.tb_frame.f_code.co_filename
        while entry.tb_next:
            entry = entry.tb_next
        return entry.tb_frame.f_code.co_filename == file and entry.tb_lineno in self._raises_at


def _is_a_response(error: Exception) -> bool:
    """Web frameworks raise a 404 or a redirect through the user's middleware."""
    has_status = any(hasattr(error, name) for name in ("status_code", "status", "get_response"))
    return has_status and not type(error).__name__.endswith("Error")


class Guard:
    """Around the test of a branch that runs now and then."""

    def __init__(self, site: str, facts: dict[str, Any], runs_if: bool) -> None:
        self._site, self._facts, self._runs_if = site, facts, runs_if

    def __call__(self, test: object) -> bool:
        event = "ran" if bool(test) == self._runs_if else "skipped"
        if (self._site, event) not in told:
            _tell(self._site, event, self._facts)
        return (event == "ran") == self._runs_if


class Marks(list):  # type: ignore[type-arg]
    def __reduce__(self) -> tuple[Any, ...]:
        """cloudpickle sends a function to workers with its globals, and they may lack leakbench."""
        idle = nullcontext()
        vars(idle)["caught"] = slice
        return list, ([bool if isinstance(one, Guard) else idle for one in self],)
