"""What can be told of one loop from the code alone."""

from __future__ import annotations

import ast
import re

from .program import Loop, Variable, arguments, in_order, last_name, running
from .readings import ADDING, CLOCK, COUNT, MEMORY, Readings

_ENDLESS = ("itertools.count", "itertools.cycle")
_WRITING = re.compile(
    r"(write\w*|save\w*|dump|to_\w+|execute(many)?|create_\w+|add_\w+|insert_\w+)$"
)
_READING = re.compile(r"(?i)(read|load|open|parse|scan|file|dataset)")
_STARTING = ("start", "submit", "create_task", "ensure_future", "apply_async")
_JOINING = ("join", "result", "get", "gather", "wait")


class Facts:
    def __init__(self, loop: Loop, readings: Readings) -> None:
        self.loop, self._readings = loop, readings
        self._program = program = readings.program
        self.reached = program.reached_from(*loop.body)
        self.inner = {node for node in self.reached if node in program.loops} - {loop}
        self.works = readings.works(loop)
        self.measures = readings.reads_memory(self.reached)
        self.yields = any(isinstance(n, (ast.Yield, ast.YieldFrom)) for n in running(loop))
        self.calls = {program.dotted(n) for n in self.reached if isinstance(n, ast.Call)}

    @property
    def repeats(self) -> bool:
        """It runs the same work again, as opposed to going through data."""
        if isinstance(self.loop, ast.While):
            return True
        names = {self._program.dotted(node) for node in ast.walk(self.loop.iter)}
        return self._readings.kind(self.loop.iter) == COUNT or bool(
            names & {*_ENDLESS, "itertools.repeat", "numpy.arange"}
        )

    @property
    def endless(self) -> bool:
        loop = self.loop
        if any(isinstance(node, (ast.Break, ast.Return)) for node in running(loop)):
            return False
        if isinstance(loop, ast.While):
            return isinstance(loop.test, ast.Constant)
        return self._program.dotted(loop.iter) in _ENDLESS

    @property
    def ends_only_by_ctrl_c(self) -> bool:
        """It is endless, and nothing in it or around it looks like another way out."""
        program = self._program
        guards = [one for one in program.around(self.loop) if isinstance(one, ast.Try)]
        caught = {program.dotted(h.type) for one in guards for h in one.handlers if h.type}
        calls = set(map(last_name, self.calls))
        return (
            self.endless
            and not calls & {"exit", "_exit", "quit", "next"}
            and not any(isinstance(node, (ast.Raise, ast.Yield)) for node in running(self.loop))
            and caught <= {"KeyboardInterrupt"}
        )

    @property
    def launches(self) -> bool:
        """It starts threads or tasks that have loops of their own, and does not wait for them."""
        names = set(map(last_name, self._own_calls()))
        return bool(self.inner and names & set(_STARTING)) and not names & set(_JOINING)

    @property
    def writes(self) -> bool:
        return any(_WRITING.match(last_name(name)) for name in self.calls)

    @property
    def prepares(self) -> bool:
        """It builds data, or writes what later code reads."""
        nodes, inside = self._program.nodes, set(in_order(self.loop))
        later = (n for n in nodes[nodes.index(self.loop) :] if isinstance(n, ast.Call))
        names = (last_name(self._program.dotted(n)) for n in later if n not in inside)
        return self.builds or (self.writes and not self.endless and any(map(_READING.match, names)))

    @property
    def builds(self) -> bool:
        """It fills a container that later code works on, or that its function returns."""
        if self.endless:
            return False
        program, inside, filled = self._program, set(in_order(self.loop)), self.filled
        for node in program.nodes[program.nodes.index(self.loop) :]:
            loads = isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load)
            if loads and node not in inside and program.variable(node) in filled:
                statement = next(one for one in program.around(node) if isinstance(one, ast.stmt))
                used = isinstance(statement, (ast.Return, ast.Assign)) or self._readings.works(
                    statement
                )
                if used and program.dotted(program.parents[node]) != "len":
                    return True
        return False

    @property
    def filled(self) -> set[Variable | None]:
        return {self._filled(node) for node in running(self.loop)} - {None}

    def _filled(self, node: ast.AST) -> Variable | None:
        program = self._program
        if self._readings.stored(node):
            return None
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            called = node.value.func
            adds = isinstance(called, ast.Attribute) and called.attr in ADDING
            return program.variable(getattr(called, "value", node)) if adds else None
        if isinstance(node, ast.AugAssign) and self._readings.kind(node.target) != COUNT:
            return program.variable(node.target)
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
            return program.variable(node.targets[0])
        return None

    def _own_calls(self) -> list[str]:
        return [self._program.dotted(n) for n in running(self.loop) if isinstance(n, ast.Call)]

    def only_wraps(self, inner: Loop) -> bool:
        """Its passes do nothing but run `inner` again."""
        others = (part for part in self.loop.body if part is not inner)
        return (
            inner in self.loop.body
            and self.repeats
            and not any(map(self._readings.works, others))
            and not self.uses_its_values
        )

    def is_limit(self, test: ast.expr) -> bool:
        """Whether `test` only counts passes or watches the clock or memory."""
        if any(isinstance(node, ast.Mod) for node in ast.walk(test)):
            return False
        sides = [test.left, *test.comparators] if isinstance(test, ast.Compare) else [test]
        counters = {self._program.variable(node.target) for node in self._counting}
        return any(
            (isinstance(side, ast.Name) and self._program.variable(side) in counters)
            or self._readings.kind(side) in (COUNT, CLOCK, MEMORY)
            for side in sides
        )

    @property
    def _counting(self) -> list[ast.AugAssign]:
        """Such as `n += 1`."""
        changes = (node for node in running(self.loop) if isinstance(node, ast.AugAssign))
        return [node for node in changes if type(getattr(node.value, "value", None)) is int]

    @property
    def counter(self) -> set[Variable | None]:
        """The loop's variables, and those that are computed from them alone."""
        program, loop = self._program, self.loop
        own: list[ast.expr]
        if isinstance(loop, ast.While):
            own = [node.target for node in self._counting]
        else:
            own = [node for node in ast.walk(loop.target) if isinstance(node, ast.Name)]
        found = set(map(program.variable, own))
        flows = [(t, v) for t, v in program.assignments() if self._readings.kind(v) == COUNT]
        for _ in range(4):
            found |= {program.variable(t) for t, value in flows if self._mentions(value, found)}
        return found - {None}

    def _mentions(self, node: ast.AST, variables: set[Variable | None]) -> bool:
        """Outside a remainder, which stays small however far the count goes."""
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
            return isinstance(getattr(node.left, "value", 0), str) and self._mentions(
                node.right, variables
            )
        if isinstance(node, ast.Name):
            return isinstance(node.ctx, ast.Load) and self._program.variable(node) in variables
        return any(self._mentions(part, variables) for part in ast.iter_child_nodes(node))

    @property
    def uses_its_values(self) -> bool:
        counter = self.counter
        simple = (n for n in self.reached if isinstance(n, (ast.Expr, ast.Assign, ast.AugAssign)))
        return any(self._mentions(node, counter) and self._readings.works(node) for node in simple)

    @property
    def can_count_on(self) -> bool:
        """Past its end an index would give empty slices, and `if i < 100` would skip the work."""
        counter, readings = self.counter, self._readings
        if any(isinstance(node.op, ast.Sub) for node in self._counting):
            return False
        for node in self.reached:
            indexes = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load)
            part: ast.AST | None = getattr(node, "slice", None) if indexes else None
            if isinstance(node, ast.If) and not readings.stops(node) and readings.works(node):
                part = node.test
            elif isinstance(node, (ast.For, ast.comprehension)):
                part = node.iter
            if part is not None and self._mentions(part, counter):
                return False
        return True

    @property
    def temporaries(self) -> list[str]:
        """Variables that each pass makes anew from the count, which may set their size."""
        program, counter, found = self._program, self.counter, []
        read = [node for node in self.reached if isinstance(node, ast.Name)]
        for part in self.loop.body:
            if not isinstance(part, ast.Assign) or not isinstance(part.value, ast.Call):
                continue
            target, variable = part.targets[0], program.variable(part.targets[0])
            uses = [node for node in read if program.variable(node) == variable]
            later = all(u is target or u.lineno > (part.end_lineno or 0) for u in uses)
            sized = any(self._mentions(value, counter) for value in arguments(part.value))
            if isinstance(target, ast.Name) and later and sized:
                found.append(target.id)
        return found
