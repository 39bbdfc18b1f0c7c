"""The passes. Each runs in a process of its own, from the workload's setup() on."""

from __future__ import annotations

import ast
import ctypes
import gc
import os
import signal
import sys
import tracemalloc
from time import perf_counter
from typing import Any, Callable

from . import gauges, release, resident
from . import tree as trees
from .calls import Calls
from .confinement import confine
from .cuts import Cuts, HeapCuts
from .inspector import Inspector
from .shared_files import SharedFiles
from .tree import MAIN, Tree
from .trend import MEMORY, Reading, Rise, Window, rises, settled, taken
from .windows import Stepper

# Shares of the budget: for the first window, and for all of them while nothing or something rises.
_WINDOW, _WHILE_LEVEL, _WHILE_UNSTEADY = 1 / 20, 1 / 4, 2 / 3
# Tracing costs in proportion to the frames kept: by the seconds of a step, how many to keep.
_DEPTHS = ((0.03, 200), (0.4, 50), (float("inf"), 16))
_LOOKS_TO_TRIM = 5
_PART = (0.2, 0.85)  # of the growth, freed in a fork
_CUTTING = 5  # seconds, at least
_READINGS = 6  # in a window, if they are cheap


class Pass:
    def __init__(self, order: dict[str, Any], steps: Any, inputs: Any, caches: Any) -> None:
        self.order, self.budget, self.inputs, self.caches = order, order["budget"], inputs, caches
        self.inspector = Inspector(order["home"])
        if order.get("channel"):
            self.inspector.calls.wait_in_new_threads()
        self.probes_descriptors = gauges.descriptors()
        self.workload = steps
        steps.start()
        self.inspector.objects.workload = self.workload
        self.inspector.extra.append(self)
        self.inputs.count(self.workload.inputs())  # before any is lost
        self.stepper = Stepper(self.workload, order["max_memory"], self._trim)
        self.tree = Tree(self.inspector, order["folder"])
        self.reading_seconds = 0.0
        self.shared = SharedFiles()
        self.at_start, self.pages_at_start = gauges.read(), gauges.file_pages()
        self.size_at_start = gauges.anonymous("self")

    def answer(self) -> dict[str, Any]:
        if "resident" in self.order:
            steps, seconds = self.order["resident"], _WHILE_LEVEL * self.budget
            copies = resident.copies(self.stepper, self.tree, steps, seconds)
            return {"copies": copies, **resident.trimmed(self.size_at_start)}
        if "once" in self.order:
            return self.once()
        return self.native() if "channel" in self.order else self.objects()

    def warm_up(self) -> None:
        self.inspector.start()
        if "once" in self.order:
            self.inspector.calls.start(self.order["channel"])
        self.stepper.run(1)
        self.stepper.seconds = 0  # the first step often loads or compiles
        if "channel" not in self.order:
            self.stepper.window(_WINDOW * self.budget)
        while self.order.get("trim") and self.caches.samples < _LOOKS_TO_TRIM:
            self.stepper.run(1)

    def _trim(self) -> None:
        """Keeps containers that declare a bound from filling, where the order asks for that."""
        if not self.order.get("trim"):
            return
        if self.stepper.steps == 1:
            self.caches.discover(gc.get_objects())
        self.caches.look(False)
        for cache in self.caches.watched.values():
            if cache.keep < 0 and all(cache.grew) and cache.size < cache.bound and not cache.spared:
                cache.keep = cache.size
        self.caches.trim(lambda: (0, 0))

    def _read(self) -> Reading:
        started, found = perf_counter(), self.tree.read()
        found[MAIN]["references"] = self.inputs.count(self.workload.inputs())[0]
        self.reading_seconds = perf_counter() - started
        return found

    def _window(self) -> Window:
        """As long as all the steps before it, so that a buffer that doubles does so in each."""
        least, spent = self.stepper.steps, self.stepper.seconds
        count = min(_READINGS, int(max(0.5, spent) / 3 / max(1e-3, self.reading_seconds)))
        path = os.path.join(self.order["folder"], "readings")
        due, left = least / (count + 1), 2 * count

        def note() -> None:  # in a file, as a list of them would be growth
            reading = self._read()
            with open(path, "a") as file:
                print(reading, file=file)

        def between(done: int) -> None:
            nonlocal due, left
            if done >= due and left:
                due, left = done + max(least / (count + 1), done / 2 * (done > least)), left - 1
                note()

        if count:
            note()  # the first after a census refills what that has emptied
        open(path, "w").close()
        note()
        longest = min(3 * spent, self.budget / 2)
        steps = self.stepper.window(_WINDOW * self.budget, least, longest, between=between)
        note()
        with open(path) as file, gauges.own_cycles_freed():
            return Window(steps, list(map(ast.literal_eval, file)))

    def _find_workers(self) -> None:
        self.tree.find_children()
        if self.tree.workers:
            before = self.tree.read()
            self.stepper.window(_WINDOW * self.budget / 4, most=self.stepper.steps)
            self.tree.inspect_growing(before)

    def objects(self) -> dict[str, Any]:
        tree, stepper = self.tree, self.stepper
        self._find_workers()
        started, descriptors = perf_counter() - stepper.seconds, tree.ask("descriptors")
        warm = self.inspector.read()
        tree.ask("objects.count")
        first = stepper.steps
        windows = [self._window()]
        while True:
            tree.ask("objects.count")
            windows.append(self._window())
            found = rises(*windows[-2:])
            allowed = self.budget * (_WHILE_UNSTEADY if found else _WHILE_LEVEL)
            if settled(found) or perf_counter() - started + stepper.seconds > allowed:
                break
            if stepper.full():
                break
            first += windows[-2].steps
        early, late = (window.steps for window in windows[-2:])
        facts: dict[str, Any] = {
            "early": early,
            "late": late,
            "seconds": stepper.seconds,
            "rises": [rise._asdict() for rise in found],
            "references": sorted({name for name, _ in self.inputs.lost.values()}),
            "packages": tree.ask("packages", pids=[MAIN])[MAIN],
            "python": ".".join(map(str, sys.version_info[:3])),
            "taken": {**taken(self.at_start, warm, windows), "steps": stepper.steps},
            "file_pages": dict(gauges.file_pages() - self.pages_at_start),
            "descriptors": [descriptors[MAIN], tree.ask("descriptors", pids=[MAIN])[MAIN]],
        }
        facts.update(self._look_into(found, early))
        facts["shared"] = self._shared_files(early)
        closed = {pid: [trees.command(pid), why] for pid, why in tree.closed.items()}
        return {**facts, "emptied": facts.get("emptied", stepper.steps) - first, "closed": closed}

    def second_answer(self, facts: dict[str, Any], answers: int) -> dict[str, Any] | None:
        """With a test that may break the workload, so the first answer is written before it.

        It runs finalizers, so from then on the process can write only to `answers` and the probe.
        """
        found, objects = facts.get("processes", {}).get(MAIN), self.inspector.objects
        if not found or not found["together"] or gauges.collector_off():
            return None
        rises = [one for one in facts["rises"] if one["process"] == MAIN]
        gained = sum(one["early"] + one["late"] for one in rises if one["channel"] in MEMORY)
        expected = gained / (facts["early"] + facts["late"]) * facts["emptied"]
        needed = [one for one in objects.shown if one.facts["needed"]]
        if not _PART[0] * expected < found["together"]["bytes"] < _PART[1] * expected:
            return None
        # The user's own may hold what the program goes on to send, and an extension's its records.
        if len(needed) != 1 or needed[0].facts.get("owner", "<").startswith("<"):
            return None
        if needed[0].facts["name"].endswith(">"):
            return None
        if any(name.startswith("/dev/nvidia") for name in gauges.descriptors().values()):
            return None  # it could not go on without the card
        confine([answers, *map(int, self.probes_descriptors)])
        steps = max(2, facts["early"] // 4)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(int(3 * self.stepper.seconds + 6 * objects.patience))
        try:
            rate = release.freed_per_step([one.empty for one in needed], self.stepper.run, steps)
        finally:
            signal.alarm(0)
        freed = int(rate * facts["emptied"])
        if freed < _PART[1] * expected:
            return None
        found["together"] = needed[0].facts["alone"] = {**found["together"], "bytes": freed}
        return facts

    def _shared_files(self, steps: int) -> dict[str, Any] | None:
        found = self.shared.own(lambda seconds: self.stepper.window(seconds, most=steps // 3))
        if found:
            calls = Calls(self.order["home"])
            calls.start("files", self.shared.gauge())
            self._traced(0.1, 10)
            found["calls"] = calls.finish()
        return found

    def _look_into(self, found: list[Rise], steps: int) -> dict[str, Any]:
        """Only into the processes that have a fair part of the growth."""
        tree = self.tree
        gains = dict.fromkeys(tree.inspected, 0)
        for rise in found:
            if rise.process in gains and rise.channel in MEMORY:
                gains[rise.process] += rise.early + rise.late
        counted = {rise.process for rise in found if rise.channel not in (*MEMORY, "arrow")}
        least = sum(gains.values()) / 20
        tree.inspected = [pid for pid, gain in gains.items() if gain > least or pid in counted]
        if not tree.inspected:
            return {}
        tree.ask("objects.count_last")
        pace = self.stepper.seconds / self.stepper.steps
        tree.ask("objects.trace", next(depth for slowest, depth in _DEPTHS if pace < slowest))
        seconds = min(self.stepper.seconds / 4, _WINDOW * self.budget / 2)
        before = self.stepper.seconds
        traced = self._traced(seconds, steps // 2)
        if self.stepper.seconds - before < 2 * _WINDOW * self.budget + 1:
            tree.ask("objects.snapshot", False)
            self.stepper.run(traced)
        tree.ask("objects.snapshot", True)
        gained = max(gains[pid] for pid in tree.inspected)
        processes = tree.ask("objects.finish", gained)
        emptied = self.stepper.steps
        self._find_losses(processes, seconds)
        self._find_additions(processes, seconds)
        return {"traced": traced, "processes": processes, "emptied": emptied}

    def _find_losses(self, processes: dict[int, Any], seconds: float) -> None:
        for pid, found in processes.items():
            kinds = [lost["type"] for lost in found["lost"]]
            if kinds:
                self.tree.ask("losses.start", kinds, pids=[pid])
                steps = self._traced(seconds / 2, 20)
                found["lost_during"] = _only(self.tree.ask("losses.finish", steps, pids=[pid]))
                found["named"] = _only(self.tree.ask("losses.calls", pids=[pid])) or []
        lines = self.inspector.objects.lost_lines
        if lines:
            processes[MAIN]["lost_from"] = self._cut(Cuts, lines, 1)

    def _cut(self, kind: type[Cuts], lines: set[tuple[str, int]], rounds: int) -> Any:
        """The last round's answer."""
        if hasattr(self.workload, "gate") or self.workload.loop:
            return None
        gc.freeze()  # each fork's collection is then quick
        seconds = max(_CUTTING, self.budget / 10) / rounds
        for _ in range(rounds):
            site = kind(self.order["home"], lines, seconds).losing_site(lambda: self.stepper.run(1))
        gc.unfreeze()
        return site

    def _find_additions(self, processes: dict[int, Any], seconds: float) -> None:
        """For the first holder; with workers that are alike, in one of them."""
        for pid, found in list(processes.items())[:2]:
            if found["holders"] and _only(self.tree.ask("watch_holder", 0, pids=[pid])):
                self._traced(seconds / 2, 20)
                found["holders"][0]["added"] = _only(self.tree.ask("calls.finish", pids=[pid]))

    def _traced(self, seconds: float, most: int) -> int:
        """One step, and more if that was quick: tracing can make a step take many seconds."""
        before = self.stepper.seconds
        self.stepper.run(1)
        if self.stepper.seconds - before > seconds:
            return 1
        return 1 + self.stepper.window(seconds, most=most)

    def once(self) -> dict[str, Any]:
        """Steps until the memory has been taken again. warm_up() has traced the first step."""
        calls, stepper, channel = self.inspector.calls, self.stepper, self.order["channel"]
        first = now = self.inspector.read()[channel]
        tracemalloc.start(1)
        while now - self.at_start[channel] < 0.9 * self.order["once"]:
            if stepper.steps >= self.order["steps"] or stepper.seconds > self.budget / 2:
                break
            stepper.run(1 + stepper.steps // 4)
            now = gauges.read()[channel]
        in_python = tracemalloc.get_traced_memory()[0] + tracemalloc.get_tracemalloc_memory()
        found = {"calls": calls.finish(), "later": now - first, "in_python": in_python}
        tracemalloc.stop()
        return found

    def native(self) -> dict[str, Any]:
        """memray's stacks, or the line during which a figure rises, as the order asks."""
        if self.order["in_workers"]:
            self.stepper.window(self.order["seconds"] / 4)
            self._find_workers()
            self.tree.inspected = self.tree.inspected[1:2]
        if not self.tree.inspected:
            return {}
        recorded = self._record() if self.order["memray"] else None
        facts = {"calls": self._calls()}  # first, as reading the stacks leaves malloc slow to ask
        if self.order["cut"]:
            facts["kept_from"] = self._cut(HeapCuts, set(), 2)  # the first fills the probe's caches
        if recorded:
            stacks = _only(self.tree.ask("native.finish"))
            facts["memray"] = stacks and {**stacks, **recorded}
        if self.order["channel"] == "mapped":
            facts["allocators"] = _only(self.tree.ask("allocators")) or []
        return facts

    def _record(self) -> dict[str, Any]:
        tree, stepper, seconds = self.tree, self.stepper, self.order["seconds"]
        tree.ask("native.start", self.order["memray"], self.order["folder"])
        readings = []
        steps: list[int] = []
        for _ in range(3):
            longest = 2.5 * seconds * (1 + (len(steps) == 2))
            steps.append(stepper.window(seconds, stepper.steps if steps else 0, longest))
            tree.ask("native.mark")
            readings.append(_only(tree.ask("read")) or {})
        gained = {name: readings[2][name] - readings[0][name] for name in readings[2]}
        tree.ask("native.stop")
        return {"early": steps[1], "late": steps[2], "gained": gained}

    def _calls(self) -> Any:
        channel, seconds, stepper = self.order["channel"], self.order["seconds"], self.stepper
        if channel == "references":
            self.inspector.calls.start(channel, self._lost_references())
        else:
            self.tree.ask("calls.start", channel)
        stepper.window(seconds / 8, most=100)
        self.tree.ask("calls.restart")
        # The kernel counts pages in batches, so a small leak takes longer to show.
        stepper.window(seconds * (2 if channel == "mapped" else 1 / 4))
        return _only(self.tree.ask("calls.finish"))

    def _lost_references(self) -> Callable[[], int]:
        for _ in range(3):
            self._read()
            self.stepper.run(8)
        self._read()
        inputs = [ctypes.cast(address, ctypes.py_object).value for address in self.inputs.lost]
        return lambda: sum(map(sys.getrefcount, inputs))


def _only(answers: dict[int, Any]) -> Any:
    return next(iter(answers.values()), None)
