"""What /proc says of a workload, read from outside so that it costs the workload nothing."""

import contextlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

_PAGE = os.sysconf("SC_PAGE_SIZE")
# Mappings that no file on disk backs. In-memory files count by their size instead.
_ANONYMOUS = re.compile(
    rb"\n([0-9a-f]+)-([0-9a-f]+) (....) \S+ \S+ \d+ +"
    rb"(|\[heap\]|\[anon[^\n]*|/dev/zero[^\n]*|/SYSV[^\n]*|/memfd:[^\n]*|/dev/shm/[^\n]*)(?=\n)"
)
_SMAPS_ENTRY = re.compile(
    rb"\n([0-9a-f]+)-[^\n]*\n(?:[^\n]*\n)*?Rss: +(\d+) kB\n(?:[^\n]*\n)*?Swap: +(\d+)"
)
_LARGEST_FOR_PAGEMAP = 2**30
# Values of a pagemap entry's top byte for a page that is neither present nor swapped.
_ABSENT = bytes(range(0x40))


@dataclass(frozen=True)
class Mappings:
    resident: int = 0
    reserved: int = 0


def _read(pid: int, name: str) -> bytes:
    """Empty for a process that has ended."""
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError:
        return b""


def _list(pid: int, name: str) -> list[str]:
    try:
        return os.listdir(f"/proc/{pid}/{name}")
    except OSError:
        return []


def _kilobytes(text: bytes, *keys: bytes) -> int:
    found = (re.search(rb"\n%b:\s+(\d+) kB" % key, text) for key in keys)
    return sum(int(match[1]) * 1024 for match in found if match)


def resident(pid: int) -> int:
    fields = _read(pid, "statm").split()
    return int(fields[1]) * _PAGE if fields else 0


def address_space(pid: int) -> int:
    fields = _read(pid, "statm").split()
    return int(fields[0]) * _PAGE if fields else 0


def mapping_count(pid: int) -> int:
    return _read(pid, "maps").count(b"\n")


def high_water(pid: int) -> int:
    return _kilobytes(_read(pid, "status"), b"VmHWM")


def tree_resident(pids: list[int]) -> int:
    """Pages that forks share count once; file pages count in full for the largest user."""
    if len(pids) == 1:
        return resident(pids[0])
    files = max((_kilobytes(_read(pid, "status"), b"RssFile") for pid in pids), default=0)
    return files + anonymous(pids)


def anonymous(pids: Iterable[int]) -> int:
    keys = (b"Pss_Anon", b"Pss_Shmem", b"SwapPss")
    return sum(_kilobytes(_read(pid, "smaps_rollup"), *keys) for pid in pids)


def mappings(pid: int, arena: int, open_files: set[bytes]) -> Mappings:
    """Memory mapped outside malloc, which holds `arena` bytes in all."""
    reserved = heap = 0
    regions: dict[int, int] = {}
    for start, end, mode, name in _ANONYMOUS.findall(b"\n" + _read(pid, "maps")):
        size = int(end, 16) - int(start, 16)
        if name == b"[heap]":
            heap += size
        elif name not in open_files:
            regions[int(start, 16)] = size
            reserved += size if mode[:3] != b"---" else 0
    in_use = _in_use(pid, regions)
    # Where the heap cannot grow in place, malloc falls back to mappings of its own.
    strays = max(0, arena - heap)
    return Mappings(max(0, in_use - strays), max(0, reserved - strays))


def _in_use(pid: int, regions: dict[int, int]) -> int:
    """Resident and swapped bytes of these regions, given as start and size.

    smaps walks every mapping of every library, which is slow; pagemap only what it is asked for,
    but untouched pages too. Some sandboxes have no pagemap.
    """
    if sum(regions.values()) <= _LARGEST_FOR_PAGEMAP:
        with contextlib.suppress(OSError), open(f"/proc/{pid}/pagemap", "rb", 0) as pagemap:
            entries = b"".join(
                os.pread(pagemap.fileno(), size // _PAGE * 8, start // _PAGE * 8)
                for start, size in regions.items()
            )
            return len(entries[7::8].translate(None, _ABSENT)) * _PAGE
    found = _SMAPS_ENTRY.findall(b"\n" + _read(pid, "smaps"))
    return 1024 * sum(int(rss) + int(swap) for at, rss, swap in found if int(at, 16) in regions)


def threads(pids: Iterable[int]) -> int:
    return sum(len(_list(pid, "task")) for pid in pids)


@dataclass(frozen=True)
class Descriptors:
    count: int
    memory: int
    memory_files: set[bytes]


def descriptors(pids: Iterable[int]) -> Descriptors:
    """How many are open, and the size of the in-memory files among them."""
    count = 0
    sizes: dict[tuple[int, int], int] = {}
    names: set[bytes] = set()
    for pid in pids:
        for number in _list(pid, "fd"):
            count += 1
            path = f"/proc/{pid}/fd/{number}".encode()
            try:
                name = os.readlink(path)
                if name.startswith((b"/memfd:", b"/dev/shm/")):
                    status = os.stat(path)
                    sizes[status.st_dev, status.st_ino] = status.st_blocks * 512
                    names.add(name)
            except OSError:
                continue
    return Descriptors(count, sum(sizes.values()), names)
