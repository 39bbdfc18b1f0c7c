"""Memory that a machine loses while no process holds more: copied pages, and freed ones."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from . import gauges
from .tree import MAIN, Tree
from .windows import Stepper

_BEFORE_TRACING = 8_000_000  # bytes copied; tracing must begin while there is more to copy
_TRACED_SECONDS = 0.3


class Pages(NamedTuple):
    """The anonymous bytes of all processes."""

    real: int  # a page that several share counts once
    mapped: int  # it counts for each

    def copied_since(self, before: Pages) -> int:
        return self.real - before.real - max(0, self.mapped - before.mapped)


def pages(children: list[int]) -> Pages:
    text = b"".join(gauges.proc(pid, "smaps_rollup") for pid in ("self", *map(str, children)))
    sizes = (re.findall(rb"\n%s: +(\d+)" % name, text) for name in (b"Pss_Anon", b"Anonymous"))
    return Pages(*(1024 * sum(map(int, found)) for found in sizes))


def _faults(pid: int) -> int:
    fields = gauges.proc(pid or "self", "stat").rpartition(b") ")[2].split()
    return int(fields[7]) if fields else 0


def copies(stepper: Stepper, tree: Tree, steps: int, seconds: float) -> dict[str, Any] | None:
    """From outside, as a census would itself make a worker copy every page."""
    children = gauges.descendants()
    first, faults = pages(children), {pid: _faults(pid) for pid in (MAIN, *children)}
    found: dict[str, Any] = {}
    while stepper.steps < steps and stepper.seconds < seconds:
        stepper.window(seconds / 10, most=min(steps - stepper.steps, 1 + steps // 10))
        if children and not found and pages(children).copied_since(first) > _BEFORE_TRACING:
            writer = max(faults, key=lambda pid: _faults(pid) - faults[pid])
            tree.workers = [writer] if writer else []
            tree.ask("calls.start", "faults", pids=[writer])
            stepper.window(_TRACED_SECONDS, most=1 + steps // 10)
            found["calls"] = tree.ask("calls.finish", pids=[writer]).get(writer)
            found["runs"] = tree.ask("runs", pids=[writer]).get(writer, "")
    if not found or not set(children) <= set(gauges.descendants()):
        return None
    last = pages(children)
    found.update(copied=last.copied_since(first), climb=last.real - first.real)
    return {**found, "workers": len(children), "shared": last.mapped - last.real}


def trimmed(start: int) -> dict[str, int]:
    """`start` is the process's size before its first step."""
    gauges.collect()
    before = gauges.anonymous("self")
    gauges.libc.malloc_trim(0)
    return {"climb": before - start, "returned": before - gauges.anonymous("self")}
