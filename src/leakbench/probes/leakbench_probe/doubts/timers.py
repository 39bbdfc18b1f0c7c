"""What waits on the clock to run the user's own code, and for how long it has waited."""

from __future__ import annotations

import datetime
import dis
import functools
import signal
import sys
import threading
import time
import weakref
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any, Callable, Iterator

from .. import places
from ..messages import Site
from . import failures
from .sleep import Sleep

_MOST_WATCHED, _MOST_TOLD = 2000, 5
_DEEPEST = 3
_FOR_EVER = 3e7  # seconds; so long a wait is a way to say that
# Those that keep timers or jobs: for each, when it is due and what it calls.
_SCHEDULERS: dict[str, Callable[[Any], list[tuple[Any, Any]]]] = {
    "asyncio.base_events.BaseEventLoop": lambda loop: [
        (one._when, [one._callback, *one._args]) for one in loop._scheduled if not one._cancelled
    ],
    "sched.scheduler": lambda queue: [(one.time, one.action) for one in queue._queue],
    "schedule.Job": lambda job: [(job.next_run, job.job_func)],
    "apscheduler.job.Job": lambda job: [(job.next_run_time, job.func)],
    "twisted.internet.base.DelayedCall": lambda call: [(call.time, call.func)],
}
_TASKS = ("asyncio.tasks.Task",)
_JOBS = ("concurrent.futures._base.Future", "multiprocessing.pool.ApplyResult")
# Under these names a library's wrapper keeps what it calls.
_WRAPPED = ("__wrapped__", "callback", "function", "func", "f")
_LIMITS = ("timeout", "delay", "seconds")
_STARTS = ("_bootstrap", "_bootstrap_inner")  # below lie the frames of a fork's parent
_WORK = ("CALL", "BINARY_", "INPLACE_", "STORE_SUBSCR")
_now, _epoch = time.monotonic, time.time


class _Since(float):
    """Left on a waiting frame as its idle tracer, so that the frame need not be held."""

    def __call__(self, *_: object) -> None:
        return None


class Timers:
    def __init__(self) -> None:
        self._watched: dict[int, tuple[Any, str]] = {}
        self._first_seen: dict[object, tuple[float, float]] = {}  # when, and the seconds then left
        self._seen_before = self._first_seen
        self.idle: set[tuple[str, int]] = set()  # the lines at which a script's monitors sleep

    def discover(self, objects: list[Any]) -> None:
        kinds = dict(zip(map(id, map(type, objects)), map(type, objects)))
        wanted = {}
        for name in (*_SCHEDULERS, *_TASKS, *_JOBS):
            module, _, member = name.rpartition(".")
            base = getattr(sys.modules.get(module), member, None)
            if isinstance(base, type):
                wanted.update({key: name for key, kind in kinds.items() if issubclass(kind, base)})
        for item in [item for item in objects if id(type(item)) in wanted]:
            if len(self._watched) < _MOST_WATCHED:
                with suppress(TypeError):
                    self._watched[id(item)] = weakref.ref(item), wanted[id(type(item))]

    def report(self) -> list[Site]:
        """Each with the seconds that it has `waited`; the longest first."""
        self._seen_before, self._first_seen = self._first_seen, {}
        found: list[dict[str, Any]] = []
        with suppress(Exception):
            found += [*self._in_threads(), *self._alarm()]
        for key, (ref, name) in list(self._watched.items()):
            if ref() is None:
                del self._watched[key]
                continue
            with suppress(Exception):  # it may be running, or of a release with other members
                found += self._in_object(ref(), name)
        self._seen_before = {}
        sites = [Site(**one) for one in found if one["period"] < _FOR_EVER]
        return sorted(sites, key=lambda one: -one.waited)[:_MOST_TOLD]

    def _since(self, key: object, left: float = 0) -> dict[str, Any]:
        since, left = self._first_seen[key] = self._seen_before.get(key, (_now(), left))
        return {"waited": _now() - since, "period": left}

    def _in_object(self, item: Any, name: str) -> Iterator[dict[str, Any]]:
        if name in _SCHEDULERS:
            for due, callback in _SCHEDULERS[name](item):
                code = _own_code(callback)
                if code and due:
                    yield {**_calls(code), **self._since((id(item), due), _seconds_until(due))}
        elif name in _TASKS and not item.done():
            yield from self._waiting(_awaiting(item))
        else:
            task = name in _TASKS
            error = item._log_traceback and item._exception if task else failures.unread_error(item)
            if isinstance(error, Exception):
                told = failures.facts(error, "died", "a task" if task else "a pool's job")
                yield {**told, **self._since(id(item))}

    def _in_threads(self) -> Iterator[dict[str, Any]]:
        for ident, top in sys._current_frames().items():
            frames: list[FrameType] = []
            frame = top if ident != threading.get_ident() else None
            while frame and frame.f_code.co_name not in _STARTS:
                frames.append(frame)
                frame = frame.f_back
            if not any(one.f_code.co_name == "_run_once" for one in frames[:2]):  # its tasks tell
                yield from self._waiting(frames)

    def _waiting(self, frames: list[FrameType]) -> Iterator[dict[str, Any]]:
        """`frames` start at the innermost."""
        if not frames or places.is_own(frames[0].f_code):
            return
        if frames[0].f_code is not Sleep.__call__.__code__ and not places.is_pythons(
            frames[0].f_code
        ):
            return
        limit = next(filter(None, map(frames[0].f_locals.get, _LIMITS)), None)
        told = self._woken(frames[1:]) if isinstance(limit, (int, float)) else None
        if told:
            since = frames[0].f_trace = frames[0].f_trace or _Since(_now())
            if isinstance(since, _Since):
                yield {**told, "waited": _now() - since, "period": limit}

    def _woken(self, frames: list[FrameType]) -> dict[str, str] | None:
        """What of the user's code runs when the wait ends."""
        for frame in frames:
            code = frame.f_code
            if places.is_own(code):
                if (code.co_filename, frame.f_lineno) in self.idle:
                    return None
                if _goes_on(frame):
                    return {"kind": "timer", "place": places.place(code, frame.f_lineno)}
            elif places.is_installed(code) or places.ours(code.co_filename):
                break  # a library's wait, which ends in the library
            elif code.co_name == "join":
                return None
        owner = frames[-1].f_locals.get("self") if frames else None
        if isinstance(owner, threading.Timer) and owner.finished.is_set():
            return None
        called = _own_code(owner) if isinstance(owner, threading.Thread) else None
        return _calls(called) if called else None

    def _alarm(self) -> Iterator[dict[str, Any]]:
        left = signal.getitimer(signal.ITIMER_REAL)[0]
        code = _own_code(signal.getsignal(signal.SIGALRM)) if left else None
        if code:
            due = _now() + left
            same = (k for k in self._seen_before if isinstance(k, float) and abs(k - due) < 0.01)
            yield {**_calls(code), **self._since(next(same, due), left)}


def _calls(code: CodeType) -> dict[str, str]:
    return {"kind": "timer", "who": code.co_name, "place": places.place(code, code.co_firstlineno)}


def _own_code(called: Any, depth: int = _DEEPEST) -> CodeType | None:
    """The user's function that `called` is, or wraps."""
    code = getattr(called, "__code__", None) or getattr(type(called).__call__, "__code__", None)
    if isinstance(code, CodeType) and places.is_own(code):
        return code
    parts: list[Any] = (
        called if type(called) is list else [getattr(called, name, None) for name in _WRAPPED]
    )
    if isinstance(called, functools.partial):
        parts.extend(called.args)
    inner = [part for part in parts if callable(part)] + [getattr(called, "__self__", None)]
    found = (_own_code(part, depth - 1) for part in inner if depth and part is not None)
    return next(filter(None, found), None)


def _awaiting(task: Any) -> list[FrameType]:
    frames, awaited = [], task.get_coro()
    while getattr(awaited, "cr_frame", None):
        frames.append(awaited.cr_frame)
        awaited = awaited.cr_await
    # Since Python 3.12, wait_for() awaits in the task itself.
    limited = [one for one in frames if one.f_code.co_name == "wait_for"]
    return frames[: frames.index(limited[-1]) + 1][::-1] if limited else frames[::-1]


def _goes_on(frame: FrameType) -> bool:
    """Whether anything but waiting is left for it to do."""
    steps = list(dis.get_instructions(frame.f_code))
    later = [one for one in steps if one.offset > frame.f_lasti]
    jumps = [one.argval for one in later if one.opcode in (*dis.hasjrel, *dis.hasjabs)]
    first, line, lines = min([frame.f_lasti, *jumps]), 0, dict(dis.findlinestarts(frame.f_code))
    for step in steps:
        line = lines.get(step.offset, line)
        if step.offset >= first and line != frame.f_lineno and step.opname.startswith(_WORK):
            return True
    return False


def _seconds_until(due: Any) -> float:
    if isinstance(due, datetime.datetime):
        due = due.timestamp()
    return float(min(due - _now(), due - _epoch(), key=abs))
