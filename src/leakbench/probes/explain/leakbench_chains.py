"""Who holds the new objects, and the references that lead to them."""

from __future__ import annotations

import gc
import itertools
import types
from collections import defaultdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leakbench.probes.explain.leakbench_heap import Heap, size_of, type_name
else:
    from leakbench_heap import Heap, size_of, type_name

NATIVE = "native code (no Python object refers to it: a missing decref, or a C++ owner)"
_LONGEST_DESCENT = 16


def find_chains(heap: Heap, first: set[int], second: set[int], most: int) -> list[dict[str, Any]]:
    """`first` and `second` are the ids at two earlier censuses.

    A holder is an old object with new ones below it. It must have some from both intervals:
    a buffer that is merely replaced has only the newest.
    """
    objects, parents = heap.objects, heap.parents
    new = [index for index, item in enumerate(objects) if id(item) not in first]
    counts = dict.fromkeys(new, 1)
    sizes = {index: size_of(objects[index]) for index in new}
    ages = {index: 1 if id(objects[index]) in second else 2 for index in new}
    children = defaultdict(list)
    entries = defaultdict(list)
    for index in reversed(new):
        parent = parents[index]
        if parent in counts:
            counts[parent] += counts[index]
            sizes[parent] += sizes[index]
            ages[parent] |= ages[index]
            children[parent].append(index)
        else:
            entries[parent if parent >= 0 else type_name(type(objects[index]))].append(index)

    def weight(indexes: list[int]) -> int:
        return sum(sizes[index] for index in indexes)

    lasting = [
        group
        for group in entries.values()
        if any(ages[index] & 1 for index in group) and any(ages[index] & 2 for index in group)
    ]
    chains = []
    for group in sorted(lasting, key=weight, reverse=True)[:most]:
        target = _owner(heap, max(group, key=sizes.__getitem__), children, counts, sizes)
        chains.append({"type": type_name(type(objects[target])), "links": _links(heap, target)})
    return chains


def _owner(
    heap: Heap,
    entry: int,
    children: dict[int, list[int]],
    counts: dict[int, int],
    sizes: dict[int, int],
) -> int:
    """The object worth naming below `entry`: the last of a library's that holds nearly all."""
    path = [entry]
    while children.get(path[-1]) and len(path) < _LONGEST_DESCENT:
        path.append(max(children[path[-1]], key=sizes.__getitem__))
    named = [index for index in path if "." in type_name(type(heap.objects[index]))]
    holding_most = [index for index in named if counts[index] >= 0.8 * counts[entry]]
    if not holding_most:
        return named[0] if named else path[-1]
    kind = type(heap.objects[holding_most[-1]])
    return next(index for index in named if type(heap.objects[index]) is kind)


def _links(heap: Heap, target: int) -> list[str]:
    path = [target]
    while heap.parents[path[0]] >= 0:
        path.insert(0, heap.parents[path[0]])
    items = [heap.objects[index] for index in path]
    root = heap.roots[path[0]]
    links = [f"{root}: {_describe(items[0])}"] if root else [NATIVE, _describe(items[0])]
    holder = items[0]
    for item in items[1:]:
        if item is _attributes(holder):
            continue
        name = _reference(holder, item)
        if isinstance(holder, types.ModuleType):
            links = [f"global {holder.__name__}{name}: {_describe(item)}"]
        else:
            links.append(f"{name}: {_describe(item)}" if name else _describe(item))
        holder = item
    return links


def _attributes(item: object) -> Any:
    try:
        if isinstance(item, type):  # vars() gives only a view of a class's own dict
            return gc.get_referents(vars(item))[0]
        return object.__getattribute__(item, "__dict__")
    except Exception:
        return None


def _reference(holder: Any, item: object) -> str:
    """How `holder` refers to `item`; empty where it has no name for it."""
    for name, value in (_attributes(holder) or {}).items():
        if value is item:
            return f".{name}"
    if issubclass(type(holder), dict):
        for key, value in dict.items(holder):
            if value is item:
                # Keys may be the user's data, and explanations get published.
                return f"[{key!r}]" if type(key) is str and key.isidentifier() else "[...]"
            if key is item:
                return "a key"
    if type(holder) is tuple:
        return f"[{next(i for i, value in enumerate(holder) if value is item)}]"
    if issubclass(type(holder), (list, set, frozenset)):
        return "an item"
    members = itertools.chain.from_iterable(vars(kind).items() for kind in type(holder).__mro__)
    for name, member in members:
        if isinstance(member, (types.MemberDescriptorType, types.GetSetDescriptorType)):
            try:
                if member.__get__(holder) is item:
                    return f".{name}"
            except Exception:
                continue
    return ""


def _describe(item: Any) -> str:
    kind = type(item)
    if issubclass(kind, type):
        return f"class {type_name(item)}"
    if kind is types.FunctionType:
        return f"function {item.__qualname__}"
    if kind.__name__ == "_lru_cache_wrapper":
        return f"functools.lru_cache around {getattr(item, '__qualname__', 'a function')}"
    return type_name(kind)
