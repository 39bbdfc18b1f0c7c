"""What a suspect keeps: the object worth naming, and what is special about it."""

from __future__ import annotations

import sys
import threading
import types
from collections import Counter
from contextlib import suppress
from typing import Any, Callable

from . import places
from .chains import LRU, describe, frame_of, links_below
from .heap import key_of, referents_finder, sizes_of, type_module, type_name

_MOST_ENTRIES, _MOST_OBJECTS = 60, 60_000
_LONGEST_DESCENT = 12
_MOST_OF_IT = 0.7
_TELLING = 100  # how much more a byte of a class or an instance says than one of a dict
_RAISED = (BaseException, types.TracebackType)
_CARRIERS = ("builtins", "collections", "weakref", "_weakrefset", "functools")


class Below:
    """A sample of the objects that `entries` lead to, short of those that are `known`."""

    def __init__(self, entries: list[Any], known: set[int]) -> None:
        stride = -(-len(entries) // _MOST_ENTRIES) or 1
        stride += stride > 1 and not stride % 2  # keys and values alternate
        self.objects = list({id(item): item for item in entries[::-stride]}.values())
        self.entries = len(self.objects)
        self.parents = [-1] * self.entries
        referents, seen = referents_finder(), set(map(id, self.objects))
        for index, item in enumerate(self.objects):
            if len(self.objects) > _MOST_OBJECTS:
                break
            for child in referents(item):
                if id(child) not in seen and key_of(child) not in known:
                    seen.add(id(child))
                    self.objects.append(child)
                    self.parents.append(index)
        self.sizes = sizes_of(self.objects)
        self.weight = sum(self.sizes) * stride

    def path(self, index: int) -> list[Any]:
        return [*self.path(self.parents[index]), self.objects[index]] if index >= 0 else []


def new_entries(containers: list[Any], known: set[int]) -> list[Any]:
    referents = referents_finder()
    tables = [part for one in containers if type(one) is LRU for part in referents(one)]
    containers = containers + [part for part in tables if type(part) is dict]
    return [item for one in containers for item in referents(one) if key_of(item) not in known]


def heaviest_kind(objects: list[Any]) -> list[Any]:
    """In a cycle none comes first, so: those of the type with most bytes that says something."""
    sizes: Counter[int] = Counter()
    for item, size in zip(objects, sizes_of(objects)):
        telling = issubclass(type(item), type) or type_module(type(item)) not in _CARRIERS
        sizes[id(type(item))] += size * (_TELLING if telling else 1)
    kind = max(sizes, key=sizes.__getitem__, default=None)
    return [item for item in objects if id(type(item)) == kind]


def contents(below: Below, home: str) -> dict[str, Any]:
    if not below.objects:
        return {}
    descent, bulk = _heaviest_descent(below)
    named = [i for i in descent if type_module(type(below.objects[i])) not in _CARRIERS]
    classes = [i for i in descent if issubclass(type(below.objects[i]), type)]
    raised = [i for i in descent if issubclass(type(below.objects[i]), _RAISED)]
    chosen = (classes or named or raised or [bulk])[0]
    special: dict[str, Any] = {}
    for recognise in (_task, _thread, _view):
        found = _commonest(below, recognise, home)
        if found:
            chosen, special = found
            break
    last = named[-1] if named and named[-1] > chosen and not special else chosen
    item = below.objects[chosen]
    way = below.path(last)
    names = dict.fromkeys(type_name(type(below.objects[index])) for index in named if index <= bulk)
    return {
        "type": type_name(type(item)),
        "described": describe(item),
        "through": [name for name in names if name != type_name(type(item))],
        "links": [describe(way[0]), *links_below(way)][:_LONGEST_DESCENT],
        **(special or _traceback(item, home)),
    }


def _heaviest_descent(below: Below) -> tuple[list[int], int]:
    """From the heaviest entry down the heaviest children; and the last that has most of it."""
    weights = list(below.sizes)
    heaviest: dict[int, int] = {}
    for index in range(len(weights) - 1, below.entries - 1, -1):
        parent = below.parents[index]
        weights[parent] += weights[index]
        if parent not in heaviest or weights[index] >= weights[heaviest[parent]]:
            heaviest[parent] = index
    by_type: Counter[int] = Counter()
    for index in range(below.entries):
        by_type[id(type(below.objects[index]))] += weights[index]
    kind = by_type.most_common(1)[0][0]
    entries = [index for index in range(below.entries) if id(type(below.objects[index])) == kind]
    path = [max(entries, key=weights.__getitem__)]
    while path[-1] in heaviest and len(path) < _LONGEST_DESCENT:
        path.append(heaviest[path[-1]])
    return path, [index for index in path if weights[index] >= _MOST_OF_IT * weights[path[0]]][-1]


def _commonest(
    below: Below, recognise: Callable[[Any, str], dict[str, Any] | None], home: str
) -> tuple[int, dict[str, Any]] | None:
    """The first of the kind that most are of, if a fair part of the entries lead to one."""
    found: dict[str, list[tuple[int, dict[str, Any]]]] = {}
    for index, item in enumerate(below.objects):
        with suppress(Exception):
            facts = recognise(item, home)
            if facts:
                found.setdefault(str(facts.get("runs")), []).append((index, facts))
    most = max(found.values(), key=len, default=[])
    return most[0] if len(most) >= max(1, below.entries / 8) else None


def _task(item: Any, home: str) -> dict[str, Any] | None:
    if not issubclass(type(item), getattr(sys.modules.get("asyncio"), "Task", ())):
        return None
    coroutine, frames = item._coro, []
    runs = coroutine.__qualname__.replace("<locals>.", "")
    while frame_of(coroutine):
        frames.append(frame_of(coroutine))
        coroutine = getattr(coroutine, "cr_await", None)
    form = "finished task" if item.done() else "task"
    return {"form": form, "runs": runs, "at": _waiting(frames[::-1], home)}


def _thread(item: Any, home: str) -> dict[str, Any] | None:
    if not issubclass(type(item), threading.Thread):
        return None
    frames, frame = [], sys._current_frames().get(item.ident)
    while frame:
        frames.append(frame)
        frame = frame.f_back
    if not frames or not item.is_alive():
        return None
    target = vars(item).get("_target") or type(item).run
    runs = getattr(target, "__qualname__", type_name(type(target))).replace("<locals>.", "")
    return {"form": "thread", "runs": runs, "at": _waiting(frames, home)}


def _waiting(frames: list[Any], home: str) -> dict[str, Any] | None:
    """The innermost frame that is not Python's own, if there is one."""
    others = [one for one in frames if places.owner(one.f_code.co_filename) != places.PYTHON]
    for frame in others or frames:
        return places.place(frame.f_code.co_filename, frame.f_lineno, home, frame.f_code.co_name)
    return None


def _view(item: Any, home: str) -> dict[str, Any] | None:
    """A small part that keeps a large whole alive."""
    package, base = type_module(type(item)).partition(".")[0], None
    if type(item) is memoryview:
        base = item.obj
        part, whole = item.nbytes, memoryview(base).nbytes
    elif package == "numpy" and item.base is not None:
        base = item.base
        part, whole = item.nbytes, base.nbytes if hasattr(base, "nbytes") else len(base)
    elif package == "pyarrow":
        part, whole = item.nbytes, item.get_total_buffer_size()
    elif package == "torch" and type(item).__name__ == "Tensor":
        storage = getattr(item, "untyped_storage", item.storage)()
        part, whole = item.numel() * item.element_size(), storage.size() * storage.element_size()
    else:
        return None
    kind = "buffer" if base is None else type_name(type(base))
    return (
        {"form": "view", "part": part, "whole": whole, "base": kind} if whole > 4 * part else None
    )


def _traceback(item: Any, home: str) -> dict[str, Any]:
    """Where the exception passed, which is all that tells one traceback from another."""
    if issubclass(type(item), BaseException):
        item = vars(BaseException)["__traceback__"].__get__(item)
    if type(item) is not types.TracebackType:
        return {}
    while item.tb_next:
        item = item.tb_next
    code = item.tb_frame.f_code
    return {
        "form": "raised",
        "at": places.place(code.co_filename, item.tb_lineno, home, code.co_name),
    }
