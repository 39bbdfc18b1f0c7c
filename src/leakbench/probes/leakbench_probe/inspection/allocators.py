"""The loaded libraries that bring an allocator of their own."""

from __future__ import annotations

import mmap
import sys
from contextlib import suppress
from typing import Any

from . import gauges, places

# Text that only the allocator's own code holds: other code may well mention its name.
_MARKS = {
    "jemalloc": b"<jemalloc>: ",
    "mimalloc": b"mimalloc: ",
    "tcmalloc": b"tcmalloc/page_",
    "gperftools' tcmalloc": b"TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD",
    "LFAlloc": b"FillMemoryOnAllocation",
    "snmalloc": b"snmalloc",
}


def loaded() -> list[dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    lines = gauges.proc("self", "maps").decode(errors="replace").splitlines()
    for path in sorted({line.split(None, 5)[5] for line in lines if "-packages/" in line}):
        package = places.owner(path)
        if ".so" in path and package not in ("memray", "pyarrow"):
            names = _marked(path)
            if names:
                found[package] = {"package": package, "name": " or ".join(names)}
    with suppress(Exception):  # Arrow holds several, and says which one it uses
        pool = sys.modules["pyarrow"].default_memory_pool()
        if pool.backend_name != "system":
            found["pyarrow"] = {"package": "pyarrow", "name": pool.backend_name}
    return list(found.values())


def _marked(path: str) -> list[str]:
    with suppress(OSError, ValueError), open(path, "rb") as file:
        text = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        with text:
            return [name for name, mark in _MARKS.items() if text.find(mark) >= 0]
    return []
