"""How much of what a process has gained nothing points to. No cache keeps such memory.

The search errs to one side: any word that could point into a block makes that block held.
"""

import os
import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import BinaryIO

from leakbench.probes.leakbench_probe import procfs
from leakbench.probes.leakbench_probe.procfs import Region

BYTES_A_SECOND = 150_000_000  # that a search reads
_WRITABLE = re.compile(rb"\n([0-9a-f]+)-([0-9a-f]+) (rw..) \S+ \S+ (\d+) *([^\n]*)")
_DEVICE = re.compile(rb"/dev/(?!zero|shm/)|anon_inode:")
_MOST_ADDRESSES = 2**34
_MOST_HELD = 1 / 10  # of the new blocks' bytes; past this the search gives up
_MOST_POINTERS = 100_000
_HEADER = 8  # of a block
_DIGIT = 2**30  # of a Python int, each in four bytes


def lost_bytes(pid: int, old_heap: int, in_use: int) -> int:
    """Of malloc's blocks past the first `old_heap` bytes; 0 if many are held, or it cannot tell.

    The process must be stopped. `in_use` is malloc's own count for the whole heap.
    """
    regions = [
        Region(int(start, 16), int(end, 16), mode, int(inode), name)
        for start, end, mode, inode, name in _WRITABLE.findall(procfs.maps(pid))
        if not _DEVICE.match(name)
    ]
    heap = [region for region in regions if region.name == b"[heap]"]
    if not heap or sum(region.size for region in regions) > _MOST_ADDRESSES:
        return 0
    try:
        with open(f"/proc/{pid}/mem", "rb", 0) as memory:
            search = _Search(memory, Region(heap[0].start, heap[-1].end), old_heap)
            others = (region for region in regions if region not in heap)
            lost = search.lost([run for one in others for run in procfs.touched(pid, one)])
    except (OSError, IndexError, TypeError):  # it may not be read, or is not glibc's heap
        return 0
    # Small free blocks stay marked as in use, and their links are scrambled.
    return max(0, lost - max(0, search.marked_in_use - in_use))


class _Search:
    def __init__(self, memory: BinaryIO, heap: Region, old_heap: int) -> None:
        self._memory, self._heap_start = memory.fileno(), heap.start
        self._heap = bytearray(self._read(heap.start, heap.size))
        self._starts, self._ends = array("Q"), array("Q")  # of the new blocks
        self._is_a_type = cache(self._looks_like_a_type)
        self.marked_in_use = 0
        words, at = memoryview(self._heap).cast("Q"), -heap.start % 16 // 8
        while (following := at + (words[at + 1] >> 4 << 1)) < len(words) - 1:
            if following == at:
                raise IndexError
            if words[following + 1] & 1:
                self.marked_in_use += 8 * (following - at)
                if 8 * at >= old_heap:
                    self._starts.append(heap.start + 8 * at + 16)
                    self._ends.append(heap.start + 8 * following + 8)
            else:  # what is left in a free block holds nothing
                self._heap[8 * at + 16 : 8 * following] = bytes(8 * (following - at) - 16)
            at = following

    def lost(self, others: list[Region]) -> int:
        total = sum(self._ends) - sum(self._starts) + _HEADER * len(self._starts)
        old = Region(self._heap_start, self._starts[0])
        pending, held, size, pointers = [old, *others], set(), 0, 0
        while pending:
            for target in self._pointers_in(pending.pop()):
                block, pointers = bisect_right(self._starts, target) - 1, pointers + 1
                if target < self._ends[block] and block not in held:
                    held.add(block)
                    pending.append(Region(self._starts[block], self._ends[block]))
                    size += pending[-1].size + _HEADER
                if size > _MOST_HELD * total or pointers > _MOST_POINTERS:
                    return 0
        return total - size

    def _pointers_in(self, region: Region) -> Iterator[int]:
        """Into the new blocks."""
        at = region.start - self._heap_start
        copied = 0 <= at < len(self._heap)
        data = (
            self._heap[at : at + region.size] if copied else self._read(region.start, region.size)
        )
        low, high = self._starts[0], self._ends[-1]
        for offset, word in _words_between(data, low, high):
            if not self._is_the_collectors_link(region.start + offset, word & ~7):
                yield word
        # As ctypes keeps an address.
        for _, word in _words_between(data, _as_digits(low), _as_digits(high)):
            yield (word >> 32) * _DIGIT + word % _DIGIT

    def _is_the_collectors_link(self, at: int, target: int) -> bool:
        """Python's collector chains all containers together, the lost ones too."""
        after, before, _, kind = memoryview(self._read(target, 32)).cast("Q")
        return (before & ~7 == at or after & ~7 == at - 8) and self._is_a_type(kind)

    def _looks_like_a_type(self, address: int) -> bool:
        """Each object names its type in its second word, and only `type` names itself."""
        seen = [address]
        try:
            for _ in range(3):
                seen.append(int.from_bytes(self._read(seen[-1] + 8, 8), "little"))
        except (OSError, OverflowError):
            return False
        return seen[-1] == seen[-2]

    def _read(self, start: int, size: int) -> bytes:
        return os.pread(self._memory, size, start)


def _as_digits(address: int) -> int:
    return address // _DIGIT << 32 | address % _DIGIT


def _words_between(data: bytes | bytearray, low: int, high: int) -> Iterator[tuple[int, int]]:
    """With their offsets. Two of a word's bytes rule out nearly all, and do so at C's speed."""
    words, wanted = memoryview(data).cast("Q"), -1
    for byte in (3, 4):
        values = {value % 256 for value in range(low >> 8 * byte, (high >> 8 * byte) + 1)}
        wanted &= int.from_bytes(data[byte::8].translate(_table(frozenset(values))), "little")
    for found in re.finditer(b"\1", wanted.to_bytes(len(words), "little")):
        if low <= (word := words[found.start()]) < high:
            yield 8 * found.start(), word


@cache
def _table(values: frozenset[int]) -> bytes:
    return bytes(value in values for value in range(256))
