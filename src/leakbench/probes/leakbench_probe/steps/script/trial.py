"""Runs a script once with all its loops watched, to choose the one that is the work."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from contextlib import contextmanager
from typing import Callable, Iterator, NoReturn

from ...messages import Order
from . import execution, sources
from .choice import Choice, Chooser, Seen
from .program import LOOPS, CannotTell, Loop, Program
from .readings import Readings
from .repetition import repeated_statements
from .rewrite import HOOKS, Rewrite
from .waits import Waits

# Seconds. A loop runs for the first at most if no other is still to come, and else for the second.
# One that builds input gets the third, as what follows needs all of it.
_ENOUGH, _PATIENCE, _BUILDING = 1.0, 3.0, 60.0


def find_the_work(path: str, order: Order) -> NoReturn:
    """Writes the choice, or why there is none, to the order's answer file. Raises as the script."""
    readings = Readings(Program(sources.ordered(path, order)))
    chooser = Chooser(readings)
    trial = _Trial(chooser, readings, order.answer)
    if line := order.line:
        try:
            found = readings.program.statement_at(line)
        except CannotTell as error:
            trial.answer({"unclear": str(error)})
        trial.answer({"line": line} if isinstance(found, LOOPS) or not order.as_written else {})
    if order.as_written:
        trial.end(chooser.unseen)
    if choice := chooser.without_a_trial():
        trial.end(lambda: choice)
    # A copy, as the choice needs the code as written.
    changed = watched(Program(sources.ordered(path, order)))
    try:
        execution.run(changed, execution.main_module(changed, trial, order.args))
    except SystemExit as leaving:
        if leaving.code and not trial.seen:
            raise
    except Exception:
        if not trial.has_seen_all():
            raise
    trial.wait_for_threads()
    trial.end()


def watched(program: Program) -> Program:
    readings = Readings(program)
    chooser, rewrite = Chooser(readings), Rewrite(readings)
    for number, (loop, facts) in enumerate(chooser.facts.items()):
        if facts.works:
            rewrite.replace(loop, f"with HOOKS.watch({number}):\n OLD")
        rewrite.replace(loop.body[0], f"if not HOOKS.passed({number}):\n break\nOLD")
    rewrite.tame_measuring()
    rewrite.shorten_waits([part for loop in chooser.working for part in loop.body])
    rewrite.apply()
    return program


class _Trial(execution.Hooks):
    def __init__(self, chooser: Chooser, readings: Readings, answer: str) -> None:
        super().__init__()
        self._chooser, self._readings, self._answer = chooser, readings, answer
        self._loops = list(chooser.facts)
        self._limits = [
            _BUILDING if chooser.facts[loop].builds else _PATIENCE for loop in self._loops
        ]
        self._active: dict[object, tuple[Loop, float]] = {}
        self._pid, self._began, self._ending = os.getpid(), time.monotonic(), threading.Lock()
        self.seen: dict[Loop, Seen] = {}
        self._awaited = set(filter(readings.program.in_script, chooser.working))
        self.waits = Waits(lambda: bool(self._active), ours=0)

    @contextmanager
    def watch(self, number: int) -> Iterator[None]:
        loop, entry, start = self._loops[number], object(), time.monotonic()
        seen = self.seen.setdefault(loop, Seen())
        self._awaited.discard(loop)
        seen.entries += 1
        seen.threads.add(threading.get_ident())
        caller = sys._getframe(2).f_back
        if caller and caller.f_globals.get(HOOKS) is self:
            seen.callers.add(caller.f_lineno)
        self._active[entry] = loop, start
        try:
            yield
        finally:
            del self._active[entry]
            seen.seconds += time.monotonic() - start

    def passed(self, number: int) -> bool:
        """Whether the loop may go on."""
        loop, now = self._loops[number], time.monotonic()
        if os.getpid() != self._pid:
            return True
        seen = self.seen.setdefault(loop, Seen())
        seen.passes += 1
        active = list(self._active.values())
        running = {other for other, _ in active}
        seen.within = running if seen.within is None else seen.within & running
        if loop not in running:  # one that only measures or waits
            awaited = self._chooser.working and not self.has_seen_all()
            if not running and now - self._began > (_BUILDING if awaited else _PATIENCE):
                self.end()
            return True
        self._began = now
        spent = now - min(start for other, start in active if other is loop)
        if spent > _ENOUGH and (self.has_seen_all() or self._never_ends(loop, spent)):
            self.end()
        seen.finished = seen.finished and spent < self._limits[number]
        return seen.finished

    def _never_ends(self, loop: Loop, spent: float) -> bool:
        return self._chooser.facts[loop].endless and spent > _PATIENCE

    def has_seen_all(self) -> bool:
        return bool(self.seen) and not self._awaited

    def wait_for_threads(self) -> None:
        deadline = time.monotonic() + _PATIENCE
        while (threading.active_count() > 1 and not self.has_seen_all()) or self._active:
            if time.monotonic() > deadline + _ENOUGH:
                return
            time.sleep(0.05)

    def end(self, choose: Callable[[], Choice] | None = None) -> NoReturn:
        self._ending.acquire()
        for loop, start in list(self._active.values()):
            self.seen[loop].seconds += time.monotonic() - start
            self.seen[loop].finished = False
        place = self._readings.program.place
        try:
            choice = choose() if choose else self._chooser.choose(dict(self.seen))
            if choice.loop is None:
                repeated_statements(self._readings)
            named = {"line": choice.loop, "outer": choice.outer}
            answer = {key: place(loop) for key, loop in named.items() if loop}
        except CannotTell as error:
            answer = {"unclear": str(error)}
        self.answer(answer)

    def answer(self, answer: dict[str, str]) -> NoReturn:
        with open(self._answer, "w") as file:
            json.dump(answer, file)
        os._exit(0)
