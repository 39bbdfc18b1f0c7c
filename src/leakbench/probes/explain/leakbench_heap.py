"""A census of Python objects, including those that the collector does not track."""

from __future__ import annotations

import gc
import marshal
import os
import sys
import threading
import types
from array import array
from collections import deque
from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))


def type_name(kind: type) -> str:
    module = getattr(kind, "__module__", None)
    plain = module == "builtins" or not isinstance(module, str)
    return kind.__qualname__ if plain else f"{module}.{kind.__qualname__}"


def size_of(item: object) -> int:
    """Its own bytes. A __sizeof__ written in Python often adds those of other objects."""
    try:
        if isinstance(type(item).__sizeof__, types.FunctionType):
            return object.__sizeof__(item)
        return sys.getsizeof(item)
    except Exception:
        return 0


class Heap:
    """Every object, in breadth-first order from the roots, with the one that first led to it.

    Objects that no root leads to come last: only native code can be holding those.
    """

    def __init__(self, state: object) -> None:
        gc.collect()
        strays = gc.get_objects()
        self.objects: list[Any] = []
        self.parents = array("q")
        self.roots: dict[int, str] = {}
        self._seen = {id(self), id(sys.modules)}
        self._array = getattr(sys.modules.get("numpy"), "ndarray", None)
        roots: list[tuple[str, object]] = [("the workload's state", state)]
        for name, module in list(sys.modules.items()):
            if name.startswith("leakbench_") or name == "__main__":
                self._seen |= {id(module), id(vars(module))}
            else:
                roots.append((name, module))
        self._walk(roots + _thread_locals())
        self._walk([("", item) for item in _unreferenced(strays, self._seen)])
        self._walk([("", item) for item in strays])

    def _walk(self, roots: list[tuple[str, object]]) -> None:
        seen, objects, parents = self._seen, self.objects, self.parents
        pending: deque[int] = deque()
        for name, item in roots:
            if id(item) not in seen and not _is_ours(item):
                seen.add(id(item))
                self.roots[len(objects)] = name
                pending.append(len(objects))
                objects.append(item)
                parents.append(-1)
        while pending:
            index = pending.popleft()
            item = objects[index]
            children = gc.get_referents(item)
            if type(item) is dict:
                children += item  # the collector skips keys when all are strings
            elif type(item) is self._array:
                children.append(item.base)
            for child in children:
                if id(child) not in seen and not _is_ours(child):
                    seen.add(id(child))
                    pending.append(len(objects))
                    objects.append(child)
                    parents.append(index)

    def record(self) -> bytes:
        """Ids and totals by type, as one opaque object, so that the next census cannot count it."""
        totals: dict[int, list[Any]] = {}
        for item in self.objects:
            total = totals.setdefault(id(type(item)), [type(item), 0, 0])
            total[1] += 1
            total[2] += size_of(item)
        named: dict[str, tuple[int, int]] = {}
        for kind, count, size in totals.values():
            before = named.get(type_name(kind), (0, 0))
            named[type_name(kind)] = (before[0] + count, before[1] + size)
        return marshal.dumps((array("Q", map(id, self.objects)).tobytes(), named))


def ids_of(record: bytes) -> set[int]:
    return set(array("Q", marshal.loads(record)[0]))


def totals_of(record: bytes) -> dict[str, tuple[int, int]]:
    totals: dict[str, tuple[int, int]] = marshal.loads(record)[1]
    return totals


def _is_ours(item: object) -> bool:
    return type(item) is types.FrameType and item.f_code.co_filename.startswith(HERE)


def _thread_locals() -> list[tuple[str, object]]:
    found: list[tuple[str, object]] = []
    for thread, top in sys._current_frames().items():
        frame = None if thread == threading.get_ident() else top
        while frame:
            where = f"in a thread's {frame.f_code.co_name}()"
            found += [(f"{name} {where}", item) for name, item in list(frame.f_locals.items())]
            frame = frame.f_back
    return found


def _unreferenced(objects: list[Any], seen: set[int]) -> list[Any]:
    """Those that no other stray refers to: the ones that native code holds directly."""
    strays = [item for item in objects if id(item) not in seen]
    referenced = set(map(id, gc.get_referents(*strays)))
    return [item for item in strays if id(item) not in referenced]
