"""The loaded libraries that bring an allocator of their own."""

from __future__ import annotations

import mmap
import os
from contextlib import suppress

from .. import libraries, procfs
from . import locations
from .answers import Allocator

# Text that only the allocator's own code holds: other code may well mention its name.
_MARKS = {
    "jemalloc": b"<jemalloc>: ",
    "mimalloc": b"mimalloc: ",
    "tcmalloc": b"tcmalloc/page_",
    "gperftools' tcmalloc": b"TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD",
    "LFAlloc": b"FillMemoryOnAllocation",
    "snmalloc": b"snmalloc",
}


def loaded() -> list[Allocator]:
    found = {}
    lines = os.fsdecode(procfs.maps(os.getpid())).splitlines()
    for path in sorted({line.split(None, 5)[5] for line in lines if "-packages/" in line}):
        package = locations.owner(path)
        if ".so" in path and package != "memray":
            told = libraries.allocator_of(package)
            name = " or ".join(_marked(path)) if told is None else told
            if name:
                found[package] = Allocator(package, name)
    return list(found.values())


def _marked(path: str) -> list[str]:
    with suppress(OSError, ValueError), open(path, "rb") as file:
        text = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        with text:
            return [name for name, mark in _MARKS.items() if text.find(mark) >= 0]
    return []
