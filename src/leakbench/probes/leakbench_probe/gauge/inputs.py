"""References to the workload's inputs that nothing holds.

With one input they cost no memory, but a real program would lose every input that it passes.
"""

from __future__ import annotations

import ctypes
import gc
import sys
import types
from collections import Counter, deque
from contextlib import suppress
from itertools import islice
from typing import Any

_MOST_WATCHED, _MOST_PER_CONTAINER = 300, 32
# An object with more references is shared with the rest of the program, as None or a dtype is.
_MOST_REFERENCES = 24
_FIRST_DOUBT = 4
_NO_INPUTS = (type, types.ModuleType, types.CodeType, types.FrameType)
_SEQUENCES: tuple[Any, ...] = (list, tuple, set, frozenset, deque)


class Inputs:
    """Finds them anew each time, as holding them would change how long they live."""

    def __init__(self) -> None:
        self.at_start: dict[tuple[int, int], int] | None = None
        self.doubt_at: dict[int, int] = {}  # the gain at which to look for holders again
        self.lost: dict[int, tuple[str, int]] = {}  # type and size
        self.buffers: list[tuple[int, int]] = []  # where the inputs' mmap objects start and end

    def count(self, roots: list[Any]) -> tuple[int, int]:
        """The references lost since the first call, and the bytes that as many inputs take."""
        objects = reachable(roots)
        self.buffers = mapped_buffers(objects)
        keys = zip(map(id, objects), map(id, map(type, objects)))
        counts = dict(zip(keys, map(sys.getrefcount, objects)))
        if self.at_start is None:
            self.at_start = {key: n for key, n in counts.items() if n <= _MOST_REFERENCES}
        gains = {key[0]: counts[key] - n for key, n in self.at_start.items() if key in counts}
        doubted = [
            o for o in objects if gains.get(id(o), 0) >= self.doubt_at.get(id(o), _FIRST_DOUBT)
        ]
        if doubted:
            self.look_for_holders(doubted, objects, gains)
        lost = [(gains.get(key, 0), size) for key, (_, size) in self.lost.items()]
        return sum(gain for gain, _ in lost), sum(gain * size for gain, size in lost)

    def look_for_holders(self, doubted: list[Any], known: list[Any], gains: dict[int, int]) -> None:
        """The collector does not list what setup() made, so `known` stands in for that."""
        ours = (id(doubted), id(known))
        holders = {id(o): o for o in known + gc.get_referrers(*doubted) if id(o) not in ours}
        held = Counter(filter(gains.__contains__, map(id, gc.get_referents(*holders.values()))))
        for item in doubted:
            self.doubt_at[id(item)] = 4 * gains[id(item)]
            if held[id(item)] < gains[id(item)] / 2:
                self.lost[id(item)] = type(item).__qualname__, size_of(item)
            else:
                self.lost.pop(id(item), None)


def reachable(roots: list[Any]) -> list[Any]:
    """The nearest objects, breadth first."""
    found = {id(root): root for root in roots if not issubclass(type(root), _NO_INPUTS)}
    pending = deque(found.values())
    while pending and len(found) < _MOST_WATCHED:
        for child in parts(pending.popleft()):
            if id(child) not in found and not issubclass(type(child), _NO_INPUTS):
                found[id(child)] = child
                pending.append(child)
    return list(found.values())


def mapped_buffers(objects: list[Any]) -> list[tuple[int, int]]:
    kind, found = getattr(sys.modules.get("mmap"), "mmap", ()), []
    for item in objects:
        if issubclass(type(item), kind):
            with suppress(TypeError, ValueError):  # read-only, or closed
                start = ctypes.addressof(ctypes.c_char.from_buffer(item))
                found.append((start, start + len(item)))
    return found


def parts(item: Any) -> list[Any]:
    kind = type(item)
    if issubclass(kind, dict):
        return list(islice(dict.values(item), _MOST_PER_CONTAINER))
    for base in _SEQUENCES:
        if issubclass(kind, base):
            return list(islice(base.__iter__(item), _MOST_PER_CONTAINER))
    if kind in (types.FunctionType, types.BuiltinFunctionType):  # they lead to whole modules
        return []
    return gc.get_referents(item)[:_MOST_PER_CONTAINER]


def size_of(item: Any) -> int:
    try:
        return max(sys.getsizeof(item), int(getattr(item, "nbytes", 0)))
    except Exception:
        return object.__sizeof__(item)
