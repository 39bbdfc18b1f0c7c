"""Where Python allocates what stays, by tracemalloc."""

from __future__ import annotations

import ctypes
import marshal
import tracemalloc
from collections import Counter
from typing import Any, Iterable, Tuple

from .. import places
from . import locations
from .answers import Place
from .blocks import GC_HEADER

Stack = Tuple[Tuple[str, int], ...]  # innermost first
_INNER_FRAMES, _USER_FRAMES = 6, 4
# What may come before an object in its block: the collector's header, and two managed pointers.
_HEADERS = (0, GC_HEADER, GC_HEADER + 16, 16)
_ALLOCATORS = [(ctypes.c_void_p * 5)() for _ in range(3)]  # a PyMemAllocatorEx for each domain
_raw: Any = tracemalloc


def start(depth: int) -> None:
    tracemalloc.stop()  # the workload may have started it, with fewer frames
    for domain, allocator in enumerate(_ALLOCATORS):
        ctypes.pythonapi.PyMem_GetAllocator(domain, allocator)
    tracemalloc.start(depth)


def pause() -> None:
    """Takes tracemalloc's hooks out and keeps its traces: with them in, reading those is slow."""
    for domain, allocator in enumerate(_ALLOCATORS):
        ctypes.pythonapi.PyMem_SetAllocator(domain, allocator)


def snapshot(last: bool) -> bytes:
    """Live bytes by stack, as one opaque object."""
    if last:
        pause()
    sizes: Counter[int] = Counter()
    stacks = {}
    for trace in _raw._get_traces():
        stacks[id(trace[2])] = trace[2]
        sizes[id(trace[2])] += (trace[1] + 23) & ~15
    return marshal.dumps([(stacks[key], size) for key, size in sizes.items()])


def rises(snapshots: list[bytes]) -> dict[Stack, int]:
    """The workload's stacks whose live bytes rose up to each snapshot, by their last rise."""
    if len(snapshots) == 1:
        return {stack: size for stack, size in _totals(snapshots[0]).items() if stack}
    first, second = (_totals(one) for one in snapshots)
    return {
        stack: size - first[stack]
        for stack, size in second.items()
        if stack and 0 < first[stack] < size
    }


def _totals(taken: bytes) -> Counter[Stack]:
    totals: Counter[Stack] = Counter()
    for stack, size in marshal.loads(taken):
        totals[workloads_part(stack)] += size
    return totals


def workloads_part(stack: Stack) -> Stack:
    return tuple(stack[depth] for depth in locations.workloads_part([file for file, _ in stack]))


def stack_at(address: int) -> Stack | None:
    """By its address, as an object that only malloc's blocks show is not safe to touch."""
    for header in _HEADERS:
        found = _traceback(0, address - header) if _traceback else None
        if found:
            return found  # type: ignore[no-any-return]
    return None


def stack_of(item: object) -> Stack | None:
    return stack_at(id(item)) if _traceback else _raw._get_object_traceback(item)


def _find_traceback() -> Any:
    try:
        prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_uint, ctypes.c_size_t)
        return prototype(("_PyTraceMalloc_GetTraceback", ctypes.pythonapi))
    except AttributeError:
        return None


_traceback = _find_traceback()


def tally(weighed: Iterable[tuple[Stack | None, int]]) -> Counter[Stack]:
    raw: Counter[Stack] = Counter()
    for stack, weight in weighed:
        raw[stack or ()] += weight
    totals: Counter[Stack] = Counter()
    for stack, weight in raw.items():
        totals[workloads_part(stack)] += weight
    del totals[()]
    return totals


def frames(stack: Stack) -> list[Place]:
    """The innermost ones, and each of the user's with the function that it calls."""
    users = [i for i, (file, _) in enumerate(stack) if locations.owner(file) == places.USER]
    wanted = {*range(_INNER_FRAMES), *(j for i in users[:_USER_FRAMES] for j in (i - 1, i))}
    return [locations.place(*frame) for depth, frame in enumerate(stack) if depth in wanted]


def heaviest(totals: Counter[Stack]) -> list[Place]:
    """The heaviest stack through the line of the user's that has the most."""
    lines: Counter[Any] = Counter()
    for stack, weight in totals.items():
        lines[_user_line(stack)] += weight
    line = max(lines, key=lines.__getitem__, default=None)
    stacks = [stack for stack, _ in totals.most_common() if _user_line(stack) == line]
    # A callback may run on a library's threads too, where its stack does not show the call.
    called = (stack for stack in stacks if _user_line(stack[::-1]) != line)
    return frames(next(called, stacks[0])) if stacks else []


def _user_line(stack: Stack) -> tuple[str, int] | None:
    return next((frame for frame in stack if locations.owner(frame[0]) == places.USER), None)
