"""One process's Python objects: what piles up, who holds it, where it is made, and a test."""

from __future__ import annotations

import atexit
import gc
import time
import tracemalloc
from array import array
from collections import Counter, deque
from functools import partial
from itertools import compress, islice
from typing import Any, Callable

from . import blocks, emptying, gauges, origins
from .chains import LRU, chain_to, namespace
from .contents import Below, contents, heaviest_kind, new_entries
from .heap import (
    Census,
    Heap,
    Root,
    exit_callbacks,
    held_from_outside,
    key_of,
    type_name,
    values_of,
)
from .suspects import Growth, Suspect, find_growth

_MOST_TRACED = 3000  # objects of one type
_MOST_LINES = 8
_MOST_TYPES = _MOST_MEASURED = 200
_NEGLIGIBLE = 0.03


class Holder:
    """A suspect, with no reference to any object that it has gained."""

    def __init__(self, facts: dict[str, Any], empty: emptying.Empty, containers: list[Any]) -> None:
        self.facts, self.empty, self.containers = facts, empty, containers
        self.values: Callable[[], list[Any]] = list  # what is under its name by now
        self.if_replaced: Holder | None = None

    def current(self) -> Holder:
        """A value that each step replaces may have had one address at every census."""
        now = self.values()
        if not (self.if_replaced and now):
            return self
        known = self.containers[0]
        moved = all(type(one) is type(known) and one is not known for one in now)
        return self.if_replaced if moved else self


class Objects:
    def __init__(self, ours: object, home: str) -> None:
        self.ours, self.home = ours, home
        self.workload: object = None  # a worker has none
        self.censuses: list[Census] = []
        self.first_code: set[int] = set()
        self.holders: list[Holder] = []
        self.lost: list[dict[str, Any]] = []
        self.lost_lines: set[tuple[str, int]] = set()  # the innermost that make them
        self.snapshots: list[bytes] = []
        self.garbage: dict[str, Any] | None = None

    def count(self) -> None:
        self.censuses = [
            *self.censuses[-1:],
            Heap(self.workload, self.ours, self.first_code).census(),
        ]

    def count_last(self) -> None:
        """The third census, and all that needs its objects."""
        started = time.monotonic()
        heap = Heap(self.workload, self.ours, self.first_code)
        self.censuses.append(heap.census())
        self.patience = 5 + 2 * (time.monotonic() - started)
        growth = find_growth(heap, self.censuses)
        self.holders = [self._holder(heap, suspect, growth.old) for suspect in growth.suspects]
        _nest(self.holders, [heap.path(suspect.members[0])[1] for suspect in growth.suspects])
        self._note_rootless(heap, growth)
        self.holders.sort(key=lambda holder: -max(holder.facts["reach"], holder.facts["gained"]))
        self.old, self.known = growth.old, set(self.censuses[-1].keys)

    def _holder(self, heap: Heap, suspect: Suspect, old: set[int]) -> Holder:
        members = [heap.objects[index] for index in suspect.members]
        facts = chain_to(heap, suspect.members[0])
        facts.update(gained=suspect.gained, replaced=suspect.replaced, alike=len(members))
        facts["others"] = [chain_to(heap, index)["within"] for index in suspect.members[1:8]]
        below = Below(members if suspect.replaced else new_entries(members, old), old)
        facts["kept"], facts["reach"] = contents(below, self.home) or None, below.weight
        root, path = heap.path(suspect.members[0])
        anew = {**facts, "replaced": True}
        if len(path) == 1:
            replaced = Holder({**anew, "prepare": True}, partial(_release, root), [])
            values = partial(values_of, root.function, root.name)
        else:
            above = heap.objects[path[-2]]
            names = [name for name, value in dict.items(_table(above)) if value is members[0]]
            replaced = Holder(anew, partial(_unset, above, names, old), [above])
            values = partial(_under, above, names)
        if suspect.replaced:
            return replaced
        holder = Holder(facts, partial(_each, emptying.drop_new, members, old), members)
        if len(members) == 1:
            holder.values, holder.if_replaced = values, replaced
        return holder

    def _note_rootless(self, heap: Heap, growth: Growth) -> None:
        last, old = self.censuses[-1], growth.old

        def new_roots(root: Root) -> Below:
            number = ~last.roots.index(root)
            found = compress(heap.objects, map(number.__eq__, last.parents))
            new = [item for item in found if key_of(item) not in old]
            return Below(heaviest_kind(new) if root.kind == "garbage" else new, old)

        callbacks = [census.exit_callbacks for census in self.censuses]
        if callbacks[0] < callbacks[1] < callbacks[2]:
            gained = growth.rootless.get(Root("atexit"), (0, 0))[1]
            kept = contents(new_roots(Root("atexit")), self.home) if gained else None
            facts: dict[str, Any] = {
                "root": "atexit",
                "name": "atexit",
                "container": "list",
                "kept": kept,
            }
            facts = {**facts, "links": ["atexit: the functions to call at exit"]}
            self.holders.append(Holder({**facts, "gained": gained, "reach": 0}, atexit._clear, []))
        for root, (count, gained) in growth.rootless.items():
            kept = contents(new_roots(root), self.home) or None
            if root.kind == "garbage" and gauges.collector_off():
                self.garbage = {"gained": gained, "kept": kept}
            elif root.kind == "native":
                self.lost.append(
                    {"type": root.name, "count": count, "gained": gained, "kept": kept}
                )
        for name, count, gained in _growing([census.unlisted for census in self.censuses]):
            immortal = last.immortal.get(name, 0) - self.censuses[0].immortal.get(name, 0)
            facts = {"type": name, "count": count, "gained": gained}
            self.lost.append({**facts, "immortal": immortal > count / 2})
        self.lost.sort(key=lambda lost: -lost["gained"])
        del self.lost[_MOST_LINES:]

    def trace(self, depth: int) -> None:
        gc.freeze()  # collections are then quick, and list only what is new
        origins.start(depth)

    def snapshot(self, last: bool) -> None:
        gauges.collect()
        self.snapshots.append(origins.snapshot(last))

    def finish(self, gained: float) -> dict[str, Any]:
        """`gained` is the measured growth in bytes, beside which a suspect may be negligible."""
        self.holders = [holder.current() for holder in self.holders]
        # Few bytes of a library's type may own many more.
        if sum(lost["gained"] for lost in self.lost) < _NEGLIGIBLE * gained / 3:
            self.lost = [lost for lost in self.lost if "." in lost["type"]]
        made = [self._made(holder) for holder in self.holders[:_MOST_LINES]]
        lost_at, with_parts = self._lost_made()
        self.lost_lines = {stack[0] for stacks in lost_at.values() for stack in stacks}
        if self.garbage and self.garbage["kept"]:
            kind = self.garbage["kept"]["type"]
            new = [item for item in gc.get_objects() if type_name(type(item)) == kind]
            self.garbage["made"] = origins.heaviest(_stacks(list(map(id, new))), self.home)
            del new
        tracemalloc.stop()
        rises = origins.rises(self.snapshots)
        for holder, (named, every) in zip(self.holders, made):
            holder.facts["made"] = origins.heaviest(named, self.home)
            holder.facts["allocated"] = origins.heaviest(every, self.home)
        for lost in self.lost:
            weighed = Counter({s: n + rises.get(s, 0) for s, n in lost_at[lost["type"]].items()})
            lost["made"] = origins.heaviest(weighed, self.home)
        heaviest = Counter(rises).most_common(_MOST_LINES)
        totals = sorted(_growing([census.totals for census in self.censuses]), key=lambda t: -t[2])
        if self.garbage:
            gc.unfreeze()
            self.garbage["freed"] = emptying.freed_by([], self.patience, collect_first=False)
        return {
            "types": [{"name": n, "count": c, "gained": g} for n, c, g in totals[:_MOST_TYPES]],
            "lines": [{"gained": n, "frames": origins.frames(s, self.home)} for s, n in heaviest],
            "lost": self.lost,
            # With the buffers that they own, which are blocks of their own from the same line.
            "lost_traced": sum(rises.get(stack, 0) for stack in with_parts),
            "garbage": self.garbage,
            **self._tested(gained),
        }

    def length(self, index: int) -> Callable[[], int] | None:
        """A gauge of how many entries that one of the reported holders has."""
        holder = self.shown[index]
        if holder.facts["name"] == "atexit":
            return atexit._ncallbacks
        containers = holder.containers[:_MOST_MEASURED]
        if holder.facts["replaced"] or not containers:
            return None
        if type(containers[0]) is LRU:
            return lambda: sum(one.cache_info().currsize for one in containers)
        bases = (list, dict, set, deque, bytearray, array)
        base: Any = next((one for one in bases if issubclass(type(containers[0]), one)), None)
        return base and (lambda: sum(map(base.__len__, containers)))

    def _made(self, holder: Holder) -> tuple[Counter[origins.Stack], Counter[origins.Stack]]:
        """The stacks of what it has gained under tracemalloc: the named objects, and all."""
        below = self._fresh(holder)
        kind = (holder.facts["kept"] or {}).get("type")
        stacks = list(map(origins.stack_of, below.objects))
        sized = list(zip(stacks, below.sizes))
        named = (one for one, item in zip(sized, below.objects) if type_name(type(item)) == kind)
        # The first of the type is the one that was kept; later ones are what that one keeps.
        first = named if holder.facts.get("replaced") else islice(named, below.entries)
        return origins.tally(first), origins.tally(sized)

    def _fresh(self, holder: Holder) -> Below:
        at_exit = holder.facts["name"] == "atexit"
        containers = [exit_callbacks()] if at_exit else holder.containers
        if holder.facts.get("prepare"):
            containers = [values_of(holder.facts["function"], holder.facts["name"])]
        # A value that is replaced at each step soon gets an address that it has had before.
        known = self.old if holder.facts.get("replaced") else self.known
        return Below(new_entries(containers, known), known)

    def _lost_made(self) -> tuple[dict[str, Counter[origins.Stack]], set[origins.Stack]]:
        """Their stacks by type; and those of all of these types, with the ones that they hold."""
        names = {lost["type"] for lost in self.lost}
        found: dict[str, list[int]] = {name: [] for name in names}
        parts: set[int] = set()
        if names:
            kinds = {k: kind for k, kind in blocks.all_types().items() if type_name(kind) in names}
            held = {
                id(item)
                for holder in self.holders[:_MOST_LINES]
                for item in self._fresh(holder).objects
            }
            parts = _only_parts(gc.get_objects())
            listed = [item for item in gc.get_objects() if id(type(item)) in kinds]
            pairs = [
                (id(item), id(type(item))) for item in listed if key_of(item) not in self.known
            ]
            unlisted = blocks.Blocks(kinds)
            for address, kind in (*pairs, *zip(unlisted.addresses, unlisted.types)):
                fresh = address ^ kind << 17 not in self.known and address not in held
                if fresh and kind in kinds:
                    found[type_name(kinds[kind])].append(address)
        # The tuples inside what a lost tuple holds were made elsewhere, and are not at fault.
        made = {
            name: _stacks([one for one in every if one not in parts]) or _stacks(every)
            for name, every in found.items()
        }
        return made, set().union(*made.values(), *map(_stacks, found.values()))

    def _tested(self, gained: float) -> dict[str, Any]:
        del self.known
        gc.unfreeze()
        gauges.collect()
        empties = [
            one.empty() if one.facts.pop("prepare", 0) else one.empty for one in self.holders
        ]
        trial = emptying.Trial(empties, self.patience)  # type: ignore[arg-type]
        needed = trial.needed(_NEGLIGIBLE * gained)
        large = [
            index
            for index, one in enumerate(self.holders)
            if one.facts["gained"] > gained / 20
            or (one.facts["kept"] or {}).get("form") == "thread"
        ]
        shown = sorted({*needed, *large})[:_MOST_LINES]
        for index in shown:
            self.holders[index].facts.update(alone=trial.freed([index]), needed=index in needed)
        self.shown = [self.holders[index] for index in shown]
        return {
            "holders": [holder.facts for holder in self.shown],
            "together": trial.freed(needed) if needed else None,
            "more_holders": len(set(needed) - set(shown)),
        }


def _stacks(addresses: list[int]) -> Counter[origins.Stack]:
    sample = addresses[:: len(addresses) // (10 * _MOST_TRACED) + 1]
    return origins.tally((origins.stack_at(address), 1) for address in sample)


def _only_parts(objects: list[Any]) -> set[int]:
    """The ids of what they refer to, but for those that have a reference from elsewhere too."""
    outside = set(map(id, held_from_outside(objects)[1]))
    found: set[int] = set()
    while objects:  # the collector does not list a tuple or dict of plain values
        objects = [part for part in gc.get_referents(*objects) if id(part) not in found]
        found.update(map(id, objects))
        objects = [part for part in objects if not gc.is_tracked(part)]
    return found - outside


def _nest(holders: list[Holder], paths: list[list[int]]) -> None:
    """To empty a container for real would drop those inside it, so its test empties them too."""
    own = [holder.empty for holder in holders]
    for holder, path in zip(holders, paths):
        inner = [empty for empty, other in zip(own, paths) if path[-1] in other[:-1]]
        if inner and not holder.facts["replaced"] and holder.facts["container"] != "module":
            holder.empty = partial(_all, [holder.empty, *inner])


def _all(empties: list[emptying.Empty]) -> None:
    for empty in empties:
        empty()


def _growing(totals: list[dict[str, tuple[int, int]]]) -> list[tuple[str, int, int]]:
    """The name, count and bytes gained of each type that has more objects at each census."""
    found = []
    for name in totals[2]:
        (first, before), (second, _), (third, after) = (one.get(name, (0, 0)) for one in totals)
        if first < second < third:
            found.append((name, third - first, max(0, after - before)))
    return found


def _table(holder: Any) -> Any:
    return holder if issubclass(type(holder), dict) else namespace(holder)


def _under(holder: Any, names: list[Any]) -> list[Any]:
    return [dict.get(_table(holder), name) for name in names if type(name) is str]


def _each(empty: Any, members: list[Any], old: set[int]) -> None:
    for member in members:
        empty(member, old)


def _unset(holder: Any, names: list[Any], old: set[int]) -> None:
    """Whatever is under that name by now, as later steps have replaced it again."""
    current = {id(_table(holder).get(name)) for name in names}
    if not emptying.drop(
        holder, lambda item: id(item) in current if names else key_of(item) not in old
    ):
        raise TypeError("it cannot be emptied")


def _release(root: Root) -> emptying.Empty:
    return emptying.release_local(root.function, root.name)
