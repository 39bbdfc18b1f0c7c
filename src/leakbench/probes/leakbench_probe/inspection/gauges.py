"""What a process has in use, read from inside it. The channels are those of `check`."""

from __future__ import annotations

import ctypes
import gc
import os
import re
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from typing import Iterator

PAGE = os.sysconf("SC_PAGE_SIZE")
_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
_SLOW_COLLECTION = 0.3  # seconds
_IN_MEMORY = ("/memfd:", "/dev/shm/")
_MAPPING = re.compile(
    rb"\n[0-9a-f]+-[0-9a-f]+ ...(.) \S+ \S+ \d+ +"
    rb"(?:|\[anon.*|/dev/zero.*|/SYSV.*|/memfd:.*|/dev/shm/.*)"
    rb"\nSize: +(\d+)(?:.*\n)+?Rss: +(\d+)(?:.*\n)+?Swap: +(\d+)"
)
_FILE = re.compile(rb" \d+ +(/.*)\n(?:.*\n)+?Rss: +(\d+)")
_LIBRARY = re.compile(r"\.so(\.|$)")
_HEAP = re.compile(rb" \[heap\]\n(?:.*\n)+?Rss: +(\d+)")


class _MallocInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in _FIELDS.split()]


libc = ctypes.PyDLL(None)  # it keeps the GIL, so no Python thread runs during a reading
libc.mallinfo2.restype = _MallocInfo


def collector_off() -> bool:
    return not (gc.isenabled() and gc.get_threshold()[0])


@contextmanager
def own_cycles_freed() -> Iterator[None]:
    """With the collector off, what the probe leaves would look like the workload's growth."""
    if not collector_off():
        yield
        return
    gc.freeze()
    gc.unfreeze()  # which leaves the youngest generation empty
    yield
    gc.collect(0)


def collect(always: bool = False) -> None:
    """A program that has turned the collector off keeps its cycles, and so must this."""
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
    started = time.process_time()
    for _ in range(3):  # finalizers can free more
        if (collector_off() and not always) or not gc.collect():
            break
        if not always and time.process_time() - started > _SLOW_COLLECTION:
            break  # what is left over is the same at each reading
    with suppress(Exception):  # Arrow's pool gives pages back only when asked
        sys.modules["pyarrow"].default_memory_pool().release_unused()


def heap() -> int:
    info = libc.mallinfo2()
    return int(info.uordblks + info.hblkhd)


def read() -> dict[str, int]:
    found = {"heap": heap(), "mapped": 0, "addresses": 0}
    mappings = b"\n" + proc("self", "smaps")
    found["written"] = 1024 * sum(map(int, _HEAP.findall(mappings)))
    for mode, size, resident, swapped in _MAPPING.findall(mappings):
        found["addresses"] += 1024 * int(size)
        # Shared memory counts by its size, so that filling it is no growth.
        found["mapped"] += 1024 * (int(size) if mode == b"s" else int(resident) + int(swapped))
    # Arrow's own count tells what is in use from the pages that its pool keeps.
    arrow = getattr(sys.modules.get("pyarrow"), "total_allocated_bytes", int)()
    return {**found, "files": memory_files(), "arrow": arrow, **counts("self")}


def file_pages() -> Counter[str]:
    """The resident bytes of each mapped file that is not code, by its name without the folder."""
    found: Counter[str] = Counter()
    for path, resident in _FILE.findall(proc("self", "smaps")):
        name = os.fsdecode(path)
        if not name.startswith(("/dev/", "/memfd:", "/SYSV")) and not _LIBRARY.search(name):
            found[os.path.basename(name)] += 1024 * int(resident)
    return found


def counts(pid: int | str) -> dict[str, int]:
    return {
        "fds": len(listed(pid, "fd")),
        "threads": len(listed(pid, "task")),
        "processes": len(children(pid)),
    }


def anonymous(pid: int | str) -> int:
    """Resident bytes that no file backs. The kernel updates this figure in batches."""
    fields = proc(pid, "statm").split() or [b"0"] * 3
    return (int(fields[1]) - int(fields[2])) * PAGE


def memory_files() -> int:
    sizes = {}
    for number, name in descriptors().items():
        if name.startswith(_IN_MEMORY):
            with suppress(OSError):
                status = os.fstat(int(number))
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def descriptor_kinds() -> dict[str, int]:
    """How many descriptors are open on sockets, pipes and so on. A file's name may be private."""
    kinds = (
        name if name == os.devnull else "file" if name.startswith("/") else name.partition(":[")[0]
        for name in descriptors().values()
    )
    return dict(Counter(kinds))


def descriptors() -> dict[str, str]:
    names = {}
    for number in listed("self", "fd"):
        with suppress(OSError):
            names[number] = os.readlink(f"/proc/self/fd/{number}")
    return names


def children(pid: int | str) -> list[int]:
    if os.path.exists(f"/proc/self/task/{os.getpid()}/children"):
        lists = (proc(pid, f"task/{thread}/children") for thread in listed(pid, "task"))
        return [int(child) for text in lists for child in text.split()]
    parent = str(os.getpid() if pid == "self" else pid).encode()
    others = filter(str.isdigit, os.listdir("/proc"))
    return [int(p) for p in others if proc(p, "stat").rpartition(b")")[2].split()[1:2] == [parent]]


def descendants() -> list[int]:
    found = children("self")
    for pid in found:
        found += children(pid)
    return found


def proc(pid: int | str, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError:
        return b""


def listed(pid: int | str, name: str) -> list[str]:
    try:
        return os.listdir(f"/proc/{pid}/{name}")
    except OSError:
        return []
