"""Mappings of a fixed size, whose first writes add resident pages though nothing is allocated."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from leakbench.probes.leakbench_probe import procfs
from leakbench.probes.leakbench_probe.procfs import Region
from leakbench.units import format_bytes
from leakbench.verdict.series import PAGES, judge

# Smaller mappings fill within the warm-up.
_LEAST_FIXED = 2**20


class FixedMappings:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._found: list[Region] = []
        self._native: dict[int, int] = {}  # by step, the bytes written in those of native code

    def filled(self, step: int, private: list[Region], buffers: Sequence[tuple[int, int]]) -> int:
        """The bytes written so far. `buffers` are the workload's own mmap objects."""
        if len(self._native) <= 1:  # after setup(), and again after the first step
            self._found = _fixed_size(self._pid, private)
        # The kernel joins neighbours into one mapping, so a fixed one may be part of a larger.
        fixed = _overlaps(self._found, private)
        filled = self._written(fixed)
        own = [Region(start, end + -end % procfs.PAGE) for start, end in buffers]
        self._native[step] = filled - self._written(_overlaps(fixed, own))
        return filled

    def doubt(self) -> str | None:
        """Some allocators reserve their whole pool. A leak in one looks like a buffer filling."""
        growth = judge(list(self._native), list(self._native.values()), PAGES)
        if growth.verdict in ("flat", "plateau") or growth.low <= 0:
            return None
        return (
            f"native code keeps filling a mapping of fixed size, by {format_bytes(growth.rate)} a"
            " step; that is a leak if it is an allocator's pool, and none if it is a buffer"
        )

    def _written(self, regions: list[Region]) -> int:
        return (procfs.in_use(self._pid, regions, whole=False) or 0) if regions else 0


def _overlaps(some: list[Region], others: list[Region]) -> list[Region]:
    return [
        Region(max(one.start, other.start), min(one.end, other.end))
        for one in some
        for other in others
        if one.start < other.end and other.start < one.end
    ]


def _fixed_size(pid: int, regions: list[Region]) -> list[Region]:
    """Those whose whole size the program has asked for, so that writing to them adds nothing.

    An allocator's pool, in which a leak would also be first writes, mostly differs in the kernel's
    accounting: it is mapped as "no reserve", or is followed by addresses kept for growing into.
    """
    with suppress(OSError):
        if Path("/proc/sys/vm/overcommit_memory").read_text().strip() == "2":
            return []  # everything is accounted then
    guards = {region.start for region in regions if region.mode.startswith(b"---")}
    large = [r for r in regions if r.size >= _LEAST_FIXED and r.end not in guards]
    entries = procfs.smaps_entries(pid) if large else {}
    return [r for r in large if re.search(rb"\nVmFlags:.* ac\b", entries.get(r[:2], b""))]
