"""A script, changed so that it can be stepped, and what a sample says of it."""

from __future__ import annotations

import gc
import io
import os
import sys
import weakref
from contextlib import suppress
from dataclasses import replace
from types import ModuleType
from typing import Any, Callable, Iterator

from ...doubts.listener import Listener
from ...messages import Doubt, Order, Stepping
from ..held import HeldSteps
from ..source import variables_of
from . import execution, sources
from .loops import Facts, Survey
from .program import LOOPS, Loop, Program
from .readings import Readings
from .repetition import repeated_statements
from .rewrite import Rewrite
from .stepper import Stepper
from .variables import Variables

# Work that only an outer loop does is judged once it has been done this often.
_OUTER_PASSES = 10


def _never_ends(loop: Loop, survey: Survey) -> bool:
    """By itself, or as a part of another."""
    every, bit = (
        (Facts(other, survey) for other in survey.readings.program.loops),
        survey.bits(loop),
    )
    return any(one.ends_only_by_ctrl_c and (one.loop is loop or one.inner & bit) for one in every)


class ScriptSteps(HeldSteps):
    def __init__(self, path: str, order: Order, listener: Listener) -> None:
        self.stepper = Stepper(listener.clock)
        super().__init__(self.stepper)
        self._program, self._listener = Program(sources.ordered(path, order)), listener
        self._outer: tuple[str, bool] | None = None  # its line, and whether it goes through data
        self._as_written = order.as_written
        self._description = self._change(order.line, order.outer)
        self._args = order.args

    def set_up(self) -> None:
        program = self._program
        self.module = execution.main_module(program, self.stepper, self._args)
        super().set_up()
        files = [source.path for source in program.sources.values()]
        loaded = list(sys.modules.values())
        beside = [
            m for m in loaded if type(m) is ModuleType and vars(m).get("__file__") in files[1:]
        ]
        self.variables = Variables(files, [self.module, *beside])
        opened = gc.get_objects() if self._as_written else ()
        self._text_files = [weakref.ref(one) for one in opened if type(one) is io.TextIOWrapper]

    def _change(self, line: str | None, outer: str | None) -> Stepping:
        program = self._program
        readings = Readings(program)
        rewrite, survey = Rewrite(readings), Survey(readings)
        chosen, around = (program.statement_at(place) if place else None for place in (line, outer))
        endless = False
        if isinstance(chosen, LOOPS):
            facts = Facts(chosen, survey)
            going = Facts(around, survey) if isinstance(around, LOOPS) else facts
            endless = self._as_written and _never_ends(chosen, survey)
            if self._as_written:
                rewrite.replace(chosen, "with HOOKS.to_its_end():\n OLD")
            else:
                rewrite.keep_going(going)
            rewrite.mark_passes(facts, dropping=not self._as_written)
            if going is not facts:
                self._outer = program.place(going.loop), not going.repeats
                rewrite.replace(going.loop.body[0], "HOOKS.count_outer()\nOLD")
            if not self._as_written:
                rewrite.tame_measuring(spared=None if facts.works else chosen)
                rewrite.shorten_waits(going.loop.body)
        else:
            statements = [chosen] if chosen else repeated_statements(readings)
            chosen = statements[0]
            rewrite.tame_measuring()
            rewrite.shorten_waits(statements)
            rewrite.repeat(statements, named=line is not None)
        source = program.source_of(chosen)
        description = Stepping(
            line=program.place(chosen),
            code=program.code(chosen),
            loop=isinstance(chosen, LOOPS),
            outer=outer,
            endless=endless,
            cell=sum(start <= chosen.lineno for start in source.cells) or None,
        )
        for tree, source in program.sources.items():
            program.globals[source.path] = self._listener.mark(tree, source.path, readings.works)
        self.monitors = rewrite.monitors
        rewrite.apply()
        return description

    def _changes(self) -> list[str]:
        found = []
        for tree, source in self._program.sources.items():
            file = "" if tree is self._program.main else f"{os.path.basename(source.path)}, "
            for change, numbers in sorted(source.changes.items(), key=lambda item: min(item[1])):
                lines = sorted(numbers)
                found.append(f"{file}line{'s' * (len(lines) > 1)} {str(lines)[1:-1]}: {change}")
        return found

    def program(self) -> None:
        execution.run(self._program, self.module)

    def main(self) -> None:
        """As written it ends as usual: Python waits for threads, and flushes what is still open."""
        if not self._as_written:
            super().main()
        try:
            self.program()
        finally:
            gc.unfreeze()
        sys.exit()

    def run(self, steps: int, stop: Callable[[], bool] = bool) -> None:
        if self.stepper.own_passes is None:  # the script's own passes are judged too, however few
            steps = min(steps, max(1, self.done))
        super().run(steps, stop)

    def inputs(self) -> list[Any]:
        return [[value for _, value in self.variables.locals()], *variables_of(self.module)]

    def wind_down(self) -> None:
        if not self._as_written:
            super().wind_down()

    def go_on_alone(self) -> bool:
        if self._as_written:
            self.stepper.set_free()
        return self._as_written

    def describe(self) -> tuple[Stepping, list[Doubt]]:
        # A text file holds each write until it has 8 kB, and a short run would show only the rise.
        for file in (ref() for ref in self._text_files):
            with suppress(OSError, ValueError):
                if file is not None and type(file.buffer) in (io.BufferedWriter, io.BufferedRandom):
                    file.flush()
        stepper, program = self.stepper, self._program
        for node in map(program.nodes.__getitem__, list(stepper.trimmer.trimmed)):
            line = getattr(node, "lineno", 0)
            program.source_of(node).note("kept only its first few readings", line)
        changes = self._changes()
        if stepper.counting.starts_over or stepper.counting.went_back:
            changes = [text.replace("count on", "start over") for text in changes]
        script = replace(
            self._description,
            changes=changes,
            first_round=stepper.first_round,
            own_passes=stepper.own_passes,
            ended=stepper.ended,
            kept=self.variables.growing(),
        )
        return script, list(self._doubts())

    def _doubts(self) -> Iterator[Doubt]:
        for line, why in self._program.sources[self._program.main].unread.items():
            yield Doubt("unread", f"line {line} looks like Python, and was not run: {why}")
        if self._outer:
            (place, through_data), stepper = self._outer, self.stepper
            if stepper.outer_passes <= _OUTER_PASSES or (through_data and not stepper.rounds):
                text = (
                    f"the loop at line {place} does work too, and made too few passes to judge it"
                )
                yield Doubt("short", text)
