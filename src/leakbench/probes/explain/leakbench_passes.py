"""Wraps a workload. Each of the first two steps warms it up; the third is one pass of `explain`.

The harness samples between them, and so learns how fast memory grows while nothing is watching.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import sys
import tracemalloc
from time import perf_counter
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leakbench.probes.explain import leakbench_chains, leakbench_heap
    from leakbench.probes.leakbench_workload import Workload
else:
    import leakbench_chains
    import leakbench_heap
    from leakbench_workload import Workload  # the probe has loaded it

_MOST_STEPS = 2000
_MOST_GROWTH = 100_000_000
_SHOWN = 5


class Subject:
    def __init__(self, order: dict[str, Any]) -> None:
        self.order = order
        self.workload = Workload(order["workload"])
        self.state = self.workload.state
        self.steps = 0
        self.calls = 0

    def run(self, most: int = _MOST_STEPS) -> int:
        """One window: at least two steps, and more while time and memory allow."""
        deadline, limit = perf_counter() + self.order["window"], _resident() + _MOST_GROWTH
        done = 0
        while done < 2 or (done < most and perf_counter() < deadline and _resident() < limit):
            self.workload.step()
            done += 1
        self.steps += done
        gc.collect()
        return done


def setup() -> Subject:
    return Subject(json.loads(os.environ.pop("LEAKBENCH_EXPLAIN")))


def counters(subject: Subject) -> dict[str, int]:
    return {"steps": subject.steps}


def step(subject: Subject) -> None:
    subject.calls += 1
    if subject.calls <= 2:
        subject.run()
        return
    found = native_pass(subject) if "memray" in subject.order else object_pass(subject)
    with open(subject.order["answer"], "w") as answer:
        json.dump(found, answer)


def object_pass(subject: Subject) -> dict[str, Any]:
    first = leakbench_heap.Heap(subject.state).record()
    early = subject.run()
    second = leakbench_heap.Heap(subject.state).record()
    late = subject.run(early)
    heap = leakbench_heap.Heap(subject.state)
    totals = [leakbench_heap.totals_of(record) for record in (first, second, heap.record())]
    types = []
    for name in totals[2]:
        (count_a, size_a), (count_b, _), (count_c, size_c) = (t.get(name, (0, 0)) for t in totals)
        if count_a < count_b < count_c:
            count, size = (count_c - count_a) / (early + late), (size_c - size_a) / (early + late)
            types.append({"name": name, "count_per_step": count, "bytes_per_step": max(0, size)})
    ids = leakbench_heap.ids_of(first), leakbench_heap.ids_of(second)
    growing = {entry["name"] for entry in types}
    found = leakbench_chains.find_chains(heap, *ids, _SHOWN) if types else []
    chains = [chain for chain in found if chain["type"] in growing]
    del heap, ids
    return {"steps": early + late, "types": types, "chains": chains, "lines": _lines(subject)}


def _lines(subject: Subject) -> list[dict[str, Any]]:
    """Lines whose live memory rose in two windows running. Apart, as tracing is slow."""
    tracemalloc.start(8)
    sizes, steps = [], []
    for _ in range(3):
        steps.append(subject.run())
        by_stack = tracemalloc.take_snapshot().statistics("traceback")
        sizes.append(json.dumps({_stack(entry.traceback): entry.size for entry in by_stack}))
        del by_stack
    tracemalloc.stop()
    first, second, third = map(json.loads, sizes)
    rises = {
        stack: (size - first.get(stack, 0)) / (steps[1] + steps[2])
        for stack, size in third.items()
        if stack and first.get(stack, 0) < second.get(stack, 0) < size
    }
    return _largest(rises)


def _stack(frames: tracemalloc.Traceback) -> str:
    """Innermost first, up to the workload. Empty for what this pass allocated itself."""
    own = os.path.dirname(leakbench_heap.HERE)
    kept: list[str] = []
    for frame in reversed(frames):
        if frame.filename == tracemalloc.__file__:
            return ""
        if frame.filename == Workload.step.__code__.co_filename:
            continue
        if frame.filename.startswith(own):
            in_step = frame.lineno in _RUN_LINES and frame.filename == __file__
            return "\n".join(kept) if in_step else ""
        kept.append(f"{_short(frame.filename)}:{frame.lineno}")
    return "\n".join(kept)


_RUN_LINES = range(Subject.run.__code__.co_firstlineno, setup.__code__.co_firstlineno)


def native_pass(subject: Subject) -> dict[str, Any]:
    sys.path.append(subject.order["memray"])  # last, so that it replaces nothing of the pin's
    memray = importlib.import_module("memray")

    capture = subject.order["answer"] + ".memray"
    compact = memray.FileFormat.AGGREGATED_ALLOCATIONS
    with memray.Tracker(capture, native_traces=True, file_format=compact):
        steps = subject.run()
    records = memray.FileReader(capture).get_leaked_allocation_records(merge_threads=True)
    # One surviving block is a buffer that gets replaced, not one that piles up.
    repeated = [record for record in records if record.n_allocations >= max(2, steps // 200)]
    rises: dict[str, float] = {}
    for record in sorted(repeated, key=lambda record: -record.size)[:40]:
        stack = _native_stack(record)
        rises[stack] = rises.get(stack, 0) + record.size / steps
    return {"steps": steps, "native": _largest(rises)}


def _native_stack(record: Any) -> str:
    frames = []
    for function, file, line in record.hybrid_stack_trace():
        if file in (__file__, Workload.step.__code__.co_filename):
            break
        plumbing = os.path.basename(file) in ("ceval.c", "call.c") or "memray" in function
        if not plumbing and not function.startswith(("_Py", "Py", "<unknown")):
            name = function.replace("(anonymous namespace)::", "").split("(")[0].strip()[:140]
            frames.append(f"{name} ({_short(file)}:{line})" if line else name)
    inner, outer = frames[:8], [frame for frame in frames[8:] if ".py:" in frame]
    return "\n".join(inner + outer[-1:])


def _largest(rises: dict[str, float]) -> list[dict[str, Any]]:
    top = sorted(rises.items(), key=lambda item: -item[1])[:_SHOWN]
    return [
        {"bytes_per_step": size, "frames": stack.split("\n")}
        for stack, size in top
        if size >= max(1, top[0][1] / 100)
    ]


def _short(path: str) -> str:
    """From the package down; the rest would only describe this machine."""
    _, found, inside = path.rpartition("-packages/")
    return inside if found else os.path.basename(path)


def _resident() -> int:
    with open("/proc/self/statm", "rb") as statm:
        return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
