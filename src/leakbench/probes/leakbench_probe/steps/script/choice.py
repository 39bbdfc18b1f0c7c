"""Which loop is the work, by the code and by a trial run of it."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Callable

from .loops import Facts, Survey
from .program import CannotTell, Loop, running
from .reach import union
from .readings import Readings
from .repetition import marked_as_work

# A pass that takes longer leaves too few steps for a verdict, so a loop inside it is taken.
_SLOW_PASS = 0.25
# A loop through fewer items than this is part of the work, and not what repeats it.
_FEW = 8


@dataclass
class Seen:
    """Of one loop, in the trial run."""

    passes: int = 0
    entries: int = 0
    seconds: float = 0
    finished: bool = True
    threads: set[int] = field(default_factory=set)
    callers: set[int] = field(default_factory=set)  # the lines that called its function
    within: set[Loop] | None = None  # the loops that were running at each of its passes


@dataclass(frozen=True)
class Choice:
    loop: Loop | None = None  # None: the script's statements are repeated
    outer: Loop | None = None  # the loop that is kept going, if it is another


class Chooser:
    def __init__(self, readings: Readings) -> None:
        self._readings, self._program = readings, readings.program
        program, self._survey = self._program, Survey(readings)
        loops = (one for one in program.loops if program.function_of(one) not in program.compiled)
        self.facts = {loop: Facts(loop, self._survey) for loop in loops}
        self.working = [loop for loop, facts in self.facts.items() if facts.works]

    def without_a_trial(self) -> Choice | None:
        if not self.facts:
            return Choice()
        if len(self.working) != 1:
            return None
        loop = self.working[0]
        facts, plain = self.facts[loop], self._program.function_of(loop) is None
        sure = plain and facts.repeats and self._program.in_script(loop)
        return Choice(loop) if sure and not (facts.prepares or self._work_after(loop)) else None

    def unseen(self) -> Choice:
        """For a script that must not have a trial run, by what its code suggests of one."""
        program, seen = self._program, {}
        reached = set(self._readings.reach.nodes(*program.main.body))
        for loop in filter(reached.__contains__, self.facts):
            items = getattr(getattr(loop, "iter", None), "elts", range(_FEW))
            seen[loop] = Seen(passes=len(items), entries=1)
        return self.without_a_trial() or self._choose(seen, lambda loop: self.facts[loop].inner)

    def _work_after(self, loop: Loop) -> bool:
        """Whether the script points to other statements as its work."""
        facts, marked = self.facts[loop], marked_as_work(self._readings)
        elsewhere = bool(marked) and loop not in self._readings.reach.nodes(*marked)
        return elsewhere and not (facts.measures or facts.endless)

    def choose(self, seen: dict[Loop, Seen]) -> Choice:
        """`seen` is in the order in which the loops began."""
        during: dict[Loop, int] = defaultdict(int)
        for loop, one in seen.items():
            for outer in one.within or ():
                during[outer] |= self._survey.bits(loop)
        return self._choose(seen, lambda loop: during[loop] & self.facts[loop].inner)

    def _choose(self, seen: dict[Loop, Seen], inside: Callable[[Loop], int]) -> Choice:
        """`inside` gives the loops that ran as a part of one, in the survey's bits."""
        ran = [loop for loop in seen if self.facts[loop].works and not self.facts[loop].launches]
        nested = union(map(inside, ran))
        roots = [loop for loop in ran if not nested & self._survey.bits(loop)]
        likely = self._narrowed([loop for loop in roots if self._may_be_work(loop, seen[loop])])
        if len(likely) > 1:
            raise self._ask("several loops could be the work", likely)
        if not likely or self.facts[likely[0]].prepares:
            self._require_no_missed_loop(seen)
        if not likely:
            return Choice()
        loop, facts = likely[0], self.facts[likely[0]]
        prepares = facts.prepares and not facts.measures
        # A helper's loop is run again by the repeated script.
        if prepares and (self._program.function_of(loop) or self._work_after(loop)):
            return Choice()
        if prepares or self._work_after(loop):
            raise self._ask("its only loop may just build the input of what follows", likely)
        called_again = len(seen[loop].callers) > 1 and len(seen[loop].threads) == 1
        if called_again and self._called_alike(loop):  # what each call leaves is the point
            return Choice()
        if called_again and not self._warms_up(loop):
            lines = " and ".join(map(str, sorted(seen[loop].callers)))
            raise CannotTell(
                f"the loop at line {self._program.place(loop)} is called in different ways, from"
                f" lines {lines}. Give one of those calls with --line."
            )
        return self._descended(loop, ran, seen, inside)

    def _may_be_work(self, loop: Loop, seen: Seen) -> bool:
        facts = self.facts[loop]
        if facts.yields:
            return facts.endless
        if facts.measures or not seen.finished:
            return True
        if not self._program.in_script(loop):  # it may be the library's own
            return facts.repeats and not facts.uses_its_values and seen.entries == 1
        if facts.repeats and isinstance(loop, ast.For):
            return True
        return seen.passes >= _FEW or seen.seconds > _SLOW_PASS

    def _narrowed(self, loops: list[Loop]) -> list[Loop]:
        """By each sign in turn, as long as that leaves any."""
        facts = self.facts
        loops = [loop for loop in loops if not facts[loop].yields] or loops
        loops = [loop for loop in loops if facts[loop].measures] or loops
        loops = self._without_preparing(loops) if len(loops) > 1 else loops
        return [loop for loop in loops if facts[loop].endless] or loops

    def _without_preparing(self, loops: list[Loop]) -> list[Loop]:
        """Without those that build or write the input of a later one, or are its warm-up."""
        kept, reads_later, all_later = [], False, 0
        later_calls: list[int] = []
        having: dict[str, int] = defaultdict(int)  # by statement: a bit for each later loop
        for number, loop in enumerate(reversed(loops)):
            facts, calls = self.facts[loop], self._survey.calls(*loop.body)
            writes, alike = facts.writes, (1 << number) - 1
            for part in loop.body:
                text = ast.dump(part)
                alike &= having[text] if self._readings.works(part) else alike
                having[text] |= 1 << number
            # One later loop has all of its statements, and one makes all of its calls.
            warms_up = (
                alike
                and not calls & ~all_later
                and any(not calls & ~others for others in reversed(later_calls))
            )
            if not (number and (facts.builds or (writes and reads_later) or warms_up)):
                kept.append(loop)
            later_calls.append(calls)
            all_later, reads_later = all_later | calls, reads_later or not writes
        return kept[::-1]

    def _called_alike(self, loop: Loop) -> bool:
        program, function = self._program, self._program.function_of(loop)
        return (
            len({ast.dump(c) for c in program.calls if function in program.functions_named(c)}) == 1
        )

    def _warms_up(self, loop: Loop) -> bool:
        """Its function's calls differ only in how many passes they ask for."""
        program = self._program
        function = program.function_of(loop)
        head = loop.test if isinstance(loop, ast.While) else loop.iter
        counts = {node.id for node in ast.walk(head) if isinstance(node, ast.Name)}
        parameters = (
            (n.arg for n in ast.walk(function.args) if isinstance(n, ast.arg)) if function else ()
        )
        return set(parameters) <= counts

    def _require_no_missed_loop(self, seen: dict[Loop, Seen]) -> None:
        """The repeated script would read clean, though its loop runs elsewhere or never."""
        program = self._program
        own = [loop for loop, f in self.facts.items() if f.repeats and program.in_script(loop)]
        if missed := [loop for loop in own if self.facts[loop].works and loop not in seen]:
            raise self._ask("a loop never ran in the script's own process", missed)
        if idle := [
            loop
            for loop in own
            if loop in seen and seen[loop].passes >= _FEW and not self.facts[loop].works
        ]:
            raise self._ask("its loop seems only to measure or wait", idle)

    def _descended(
        self, root: Loop, ran: list[Loop], seen: dict[Loop, Seen], inside: Callable[[Loop], int]
    ) -> Choice:
        loop, outer, bits, passed = root, None, self._survey.bits, 0
        while True:
            passed |= bits(loop)  # functions may call each other
            within = inside(loop) & ~passed
            parts = (one for one in ran if within & bits(one) and not self.facts[one].yields)
            inner = max(parts, key=lambda other: seen[other].seconds, default=None)
            if inner is None or seen[inner].seconds < seen[loop].seconds / 2:
                return Choice(loop, outer)
            each = seen[inner].passes / seen[inner].entries
            slow = seen[loop].seconds > _SLOW_PASS * seen[loop].passes
            if self.facts[inner].endless or self.facts[loop].only_wraps(inner):
                loop = inner
            elif slow and each >= _FEW and not self._fills_for_one_pass(inner, loop):
                loop, outer = inner, outer or loop
            else:
                return Choice(loop, outer)

    def _fills_for_one_pass(self, inner: Loop, outer: Loop) -> bool:
        """What `inner` collects, `outer` drops; in between it would look like a leak."""
        program = self._program
        made = (node for node in self.facts[outer].reached if isinstance(node, ast.Assign))
        inside = set(running(inner))
        fresh = {program.variable(node.targets[0]) for node in made if node not in inside}
        return bool(fresh & self.facts[inner].filled)

    def _ask(self, why: str, loops: list[Loop]) -> CannotTell:
        lines = (f"  {self._program.place(loop)}: {self._program.code(loop)}" for loop in loops)
        return CannotTell("\n".join([f"{why}. Name a loop or a statement with --line.", *lines]))
