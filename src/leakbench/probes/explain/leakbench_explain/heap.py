"""A census of Python objects: each one, its size, and the reference that first led to it."""

from __future__ import annotations

import atexit
import gc
import sys
import types
from array import array
from collections import Counter
from contextlib import suppress
from itertools import compress
from typing import Any, Callable, NamedTuple

from . import blocks, places

_LEAVES = frozenset(map(id, (str, bytes, int, float, bytearray)))
_TYPE_NAME, _TYPE_MODULE = vars(type)["__qualname__"], vars(type)["__module__"]
_CODE_PARTS = ("co_consts", "co_names", "co_filename", "co_name", "co_qualname")
_CODE_TABLES = ("co_linetable",) if sys.version_info >= (3, 10) else ("co_lnotab", "co_code")


class Root(NamedTuple):
    """`kind` is state, module, local, atexit, probe, native or garbage."""

    kind: str
    name: str = ""
    function: str = ""


def type_module(kind: type) -> str:
    with suppress(AttributeError):
        module = _TYPE_MODULE.__get__(kind)
        return module if type(module) is str else "builtins"
    return "builtins"


def type_name(kind: type) -> str:
    module, name = type_module(kind), _TYPE_NAME.__get__(kind).replace("<locals>.", "")
    return name if module in ("builtins", "__main__", "__mp_main__") else f"{module}.{name}"


def key_of(item: object) -> int:
    """With its type, as an id alone is soon given to another object."""
    return id(item) ^ id(type(item)) << 17


class Sizer:
    """An object's own bytes, as malloc counts them."""

    def __init__(self) -> None:
        self._by_type: dict[int, Callable[[Any], int]] = {}

    def __call__(self, item: object) -> int:
        try:
            measure = self._by_type.get(id(type(item)))
            if measure is None:
                # One that is written in Python or Cython often adds the bytes of other objects.
                plain = type(type(item).__sizeof__) is types.MethodDescriptorType
                measure = sys.getsizeof if plain or isinstance(item, type) else object.__sizeof__
                self._by_type[id(type(item))] = measure
            return (measure(item) + 23) & ~15
        except Exception:
            return 0


def referents_finder() -> Callable[[Any], list[Any]]:
    """gc.get_referents, with the references that it leaves out."""
    ndarray: Any = places.attributes(sys.modules.get("numpy")).get("ndarray", ())

    def referents(item: Any) -> list[Any]:
        found, kind = gc.get_referents(item), type(item)
        if item is sys.modules or (kind is types.FrameType and _is_ours(item)):
            return []
        if issubclass(kind, dict):
            found += dict.keys(item)  # the collector skips them when all are strings
        elif kind is types.CodeType:
            found += [getattr(item, name, None) for name in _CODE_PARTS + _CODE_TABLES]
        elif issubclass(kind, ndarray):
            found.append(ndarray.base.__get__(item))
            if ndarray.dtype.__get__(item) == "O":
                found += ndarray.flat.__get__(item)
        return found

    return referents


class Census(NamedTuple):
    """A heap as plain numbers, which keep none of its objects alive."""

    keys: array[int]
    sizes: array[int]
    parents: array[int]  # an index; or below 0, the complement of an index into `roots`
    roots: list[Root]
    totals: dict[str, tuple[int, int]]  # count and bytes, by type
    unlisted: dict[str, tuple[int, int]]  # the same, of those that only malloc's blocks show
    immortal: dict[str, int]
    exit_callbacks: int


class Heap:
    """Every object, in breadth-first order from the roots. Those that none leads to come last."""

    def __init__(self, state: object, ours: object) -> None:
        self.types = blocks.all_types()
        strays = gc.get_objects()
        self.blocks = blocks.Blocks(self.types)
        self.objects: list[Any] = []
        self.parents = array("q")
        self.roots: list[Root] = []
        self.referents = referents_finder()
        self._numbers: dict[Root, int] = {}
        self._seen = {id(self), id(vars(self)), id(self.types), id(self.blocks)}

        named = [(Root("module", name), module) for name, module in list(sys.modules.items())]
        probes = [
            module for root, module in named if places.module_owner(root.name) == places.PROBE
        ]
        hidden = {id(part) for module in probes for part in (module, vars(module))}
        hidden |= {id(ours), *map(id, vars(ours).values())}
        users, others, own = _variables()
        self._seen |= hidden
        self._walk([(Root("state"), state), *users, *named])
        self._walk([*others, *((Root("atexit"), one) for one in _exit_callbacks())])
        self._seen -= hidden
        start = len(self.objects)
        self._walk([(Root("probe"), item) for item in (ours, *probes, *own)])
        self._own = self.objects[start:]  # seen, but not counted
        del self.objects[start:], self.parents[start:]
        del named, users, others, own
        strays[:] = [item for item in strays if id(item) not in self._seen and not _is_ours(item)]
        for group in _held_from_outside(strays):
            self._walk([(Root("native", type_name(type(item))), item) for item in group])
        self._walk([(Root("garbage"), item) for item in strays])

    def _walk(self, roots: list[tuple[Root, object]]) -> None:
        seen, objects, parents, referents = self._seen, self.objects, self.parents, self.referents
        index = len(objects)
        for root, item in roots:
            if id(item) not in seen:
                if root not in self._numbers:
                    self._numbers[root] = len(self.roots)
                    self.roots.append(root)
                seen.add(id(item))
                objects.append(item)
                parents.append(~self._numbers[root])
        while index < len(objects):
            item = objects[index]
            if id(type(item)) not in _LEAVES:
                for child in referents(item):
                    if id(child) not in seen:
                        seen.add(id(child))
                        objects.append(child)
                        parents.append(index)
            index += 1

    def path(self, index: int) -> tuple[Root, list[int]]:
        path = [index]
        while self.parents[path[-1]] >= 0:
            path.append(self.parents[path[-1]])
        return self.roots[~self.parents[path[-1]]], path[::-1]

    def census(self) -> Census:
        sizes = array("Q", map(Sizer(), self.objects))
        kinds = array("Q", map(id, map(type, self.objects)))
        unseen = [address not in self._seen for address in self.blocks.addresses]
        lost = list(compress(self.blocks.types, unseen))
        immortal = compress(lost, compress(self.blocks.immortal, unseen))
        return Census(
            array("Q", map(key_of, self.objects)),
            sizes,
            self.parents,
            self.roots,
            self._totals(kinds, sizes),
            self._totals(lost, compress(self.blocks.sizes, unseen)),
            {type_name(self.types[kind]): count for kind, count in Counter(immortal).items()},
            atexit._ncallbacks(),
        )

    def _totals(self, kinds: Any, sizes: Any) -> dict[str, tuple[int, int]]:
        by_id = dict.fromkeys(kinds, 0)
        for kind, size in zip(kinds, sizes):
            by_id[kind] += size
        totals: dict[str, tuple[int, int]] = {}
        for kind, count in Counter(kinds).items():
            name = type_name(self.types.get(kind, object))
            before = totals.get(name, (0, 0))
            totals[name] = (before[0] + count, before[1] + by_id[kind])
        return totals


def _is_ours(item: Any) -> bool:
    return type(item) is types.FrameType and item.f_code.co_filename.startswith(places.EXPLAIN)


def _variables() -> tuple[list[tuple[Root, object]], list[tuple[Root, object]], list[object]]:
    """The locals of every thread: in the user's functions, in those of libraries, and in ours."""
    users: list[tuple[Root, object]] = []
    others: list[tuple[Root, object]] = []
    own: list[object] = []
    for top in sys._current_frames().values():
        frame: Any = top
        while frame:
            code = frame.f_code
            if code.co_filename != __file__ and frame.f_locals is not frame.f_globals:
                whose, variables = places.owner(code.co_filename), list(frame.f_locals.items())
                function = getattr(code, "co_qualname", code.co_name).replace("<locals>.", "")
                if whose == places.PROBE:
                    own += [item for _, item in variables]
                else:
                    found = users if whose == places.USER else others
                    found += [(Root("local", name, function), item) for name, item in variables]
                own += [frame, frame.f_locals]
            frame = frame.f_back
    return users, others, own


def _exit_callbacks() -> list[object]:
    """The interpreter keeps them out of the collector's sight, and shows them only to __eq__."""
    found: list[object] = []
    atexit.unregister(_Witness(found))
    return found


class _Witness:
    def __init__(self, found: list[object]) -> None:
        self.found = found

    def __call__(self) -> None:
        pass

    def __eq__(self, other: object) -> bool:
        self.found.append(other)
        return False


def _held_from_outside(strays: list[Any]) -> tuple[list[Any], list[Any]]:
    """Those with more references than other strays explain: first those that no stray has."""
    inside = Counter(map(id, gc.get_referents(*strays)))
    unheld: list[Any] = [[]]
    usual = next(map(sys.getrefcount, unheld))
    counts = list(map(sys.getrefcount, strays))
    held = [item for item, n in zip(strays, counts) if n - usual > inside[id(item)]]
    return [item for item in held if not inside[id(item)]], held
