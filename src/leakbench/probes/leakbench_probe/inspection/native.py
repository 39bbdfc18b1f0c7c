"""What native code keeps, by memray: the live bytes of each stack at three moments."""

from __future__ import annotations

import ctypes
import importlib
import os
import re
import sys
import time
from bisect import bisect_left
from itertools import takewhile
from typing import Any

from .. import places
from ..doubts import notes
from . import locations
from .answers import NativeStack, NativeStacks, Place

_INTERVAL = 40  # milliseconds between memray's own snapshots
_MOST_STACKS = 1500
# CPython's own code, and the C library's way into a thread: by source file, or else by name.
_INTERPRETER_FILE = re.compile(
    r"(^|/)(Objects|Python|Include|Programs|include/python3[^/]*|Modules/_(ctypes|io)|nptl|sysdeps|csu)/"
    r"|Modules/(main|gcmodule|_threadmodule|_functoolsmodule|_collectionsmodule|arraymodule)\.c$"
)
_INTERPRETER_FUNCTION = re.compile(
    r"_Py[A-Z_]|cfunction_|method_vectorcall|slot_\w\w_|do_call_core|(trace_)?call_function|type_call"
    r"|function_code_fastcall|object_va(call|ctorcall)|partial_|ffi_|_ctypes_|PyCFuncPtr|start_thread"
)


class Native:
    def __init__(self) -> None:
        self.moments: list[float] = []

    def start(self, memray_folder: str) -> None:
        sys.path.append(memray_folder)  # last, so that it replaces nothing of the workload's
        os.environ["DEBUGINFOD_URLS"] = ""
        self.memray = importlib.import_module("memray")
        self.capture = os.path.join(notes.FOLDER, f"{os.getpid()}.memray")
        self.tracker = self.memray.Tracker(
            destination=self.memray.FileDestination(self.capture, compress_on_exit=False),
            native_traces=True,
            trace_python_allocators=True,
            memory_interval_ms=_INTERVAL,
        )
        self.tracker.__enter__()

    def mark(self, last: bool) -> None:
        """Stands still until memray has surely taken a snapshot."""
        self.moments.append(1000 * time.time())
        time.sleep(3 * _INTERVAL / 1000)
        if last:
            self.tracker.__exit__(None, None, None)

    def finish(self) -> NativeStacks:
        reader = self.memray.FileReader(self.capture, max_memory_records=10**6)
        times = [snapshot.time for snapshot in reader.get_memory_snapshots()]
        moments = [bisect_left(times, moment + 1) for moment in self.moments]
        live: dict[tuple[int, ...], tuple[Any, list[int], list[int]]] = {}
        for record in reader.get_temporal_allocation_records(merge_threads=False):
            # memray cannot merge threads here, and takes each greenlet for one.
            key = (record.stack_id, record.native_stack_id, record.allocator)
            _, sizes, counts = live.setdefault(key, (record, [0, 0, 0], [0, 0, 0]))
            for interval in record.intervals:
                end = interval.deallocated_before_snapshot
                for index, moment in enumerate(moments):
                    if interval.allocated_before_snapshot <= moment and (
                        end is None or end > moment
                    ):
                        sizes[index] += interval.n_bytes
                        counts[index] += interval.n_allocations
        changes = [
            (sizes[1] - sizes[0], sizes[2] - sizes[1], counts[2] - counts[0], record)
            for record, sizes, counts in live.values()
            if len(set(sizes)) > 1
        ]
        changes.sort(key=lambda change: -abs(change[0]) - abs(change[1]))
        frames: dict[tuple[str, str, int], int] = {}
        stacks = []
        for early, late, count, record in changes[:_MOST_STACKS]:
            stack = _workloads_part(_stack(record))
            if stack:
                indexes = [frames.setdefault(frame, len(frames)) for frame in stack]
                how = self.memray.AllocatorType(record.allocator).name
                stacks.append(NativeStack(early, late, count, how, indexes))
        os.unlink(self.capture)
        return NativeStacks(stacks, [self._frame(*frame) for frame in frames])

    def _frame(self, function: str, file: str, line: int) -> Place:
        if _is_python(file):
            return locations.place(file, line, function)
        installed = "-packages/" in file
        name = locations.short(file) if installed else os.path.basename(file)
        owner = places.PYTHON if _is_interpreter(function, file) else ""
        owner = locations.owner(file) if installed else owner
        return Place(name, line, function, owner, native=True)


def _is_interpreter(function: str, file: str) -> bool:
    if not file.startswith("<"):
        return bool(_INTERPRETER_FILE.search(file))
    exported = function.startswith(("Py", "_Py")) and hasattr(ctypes.pythonapi, function)
    return exported or bool(_INTERPRETER_FUNCTION.match(function))


def _is_python(file: str) -> bool:
    return file.endswith((".py", ".ipynb", ".md")) or file.startswith(("<frozen", "<string"))


def _stack(record: Any) -> list[tuple[str, str, int]]:
    stack: list[tuple[str, str, int]] = record.hybrid_stack_trace()
    if stack and _is_python(stack[0][1]):
        # Where unwinding stops at generated code, memray leaves the native frames out.
        native = record.native_stack_trace()
        return [*takewhile(lambda frame: "EvalFrame" not in frame[0], native), *stack]
    return stack


def _workloads_part(stack: list[tuple[str, str, int]]) -> list[tuple[str, str, int]]:
    files = [file if _is_python(file) else "<native>" for _, file, _ in stack]
    return [stack[depth] for depth in locations.workloads_part(files)]
