"""Keeps a script's lists of readings from growing, and nothing else.

The code only shows which statements may store a reading. What they store is looked at each time.
"""

from __future__ import annotations

import ast
import copy
import datetime
import numbers
import re
import sys
import time
from typing import Any, Iterable, Iterator, Sequence

from .program import Program, last_name
from .readings import ADDING, CLOCK, DATA, MEMORY, Readings
from .stand_ins import Idle

VALUES = "__leakbench_values__"
KEPT = 8
# A record of readings has no more figures than this, and a line of them no more letters.
_MOST_FIGURES, _MOST_LETTERS = 64, 400
_LARGEST_NUMBER = 64  # bytes
_MOST_LABELS = 64
_BUILDERS = ("dict", "list", "tuple", "append", "concat", "DataFrame", "Series")
_PLAIN_MODULES = ("builtins", "collections", "array", "_io", "queue", "numpy", "pandas")
_TIMES = (datetime.date, datetime.timedelta)
Slot = Any  # a node, a field and an index


class Store:
    """A statement that adds to a container: its parts, which can be evaluated ahead of it."""

    def __init__(self, statement: ast.stmt, readings: Readings) -> None:
        self._program: Program = readings.program
        self._slots: list[Slot] = []
        self._container: ast.expr | None = None
        self._meets_itself = False
        self._take_apart(statement)
        kinds = [readings.kind(_get(slot)) for slot in self._slots]
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Subscript):
            kinds[1:2] = [DATA] * len(kinds[1:2])  # a key is no reading
        measures = readings.measures_beside(statement)
        # Whether its texts are made of readings, and whether a time of day is one.
        self.facts = tuple(bool(kind & (MEMORY | CLOCK)) for kind in kinds), measures

    @property
    def can_be_trimmed(self) -> bool:
        return bool(self._slots)

    def _take_apart(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            if getattr(node.value.func, "attr", "") in (*ADDING, "write"):
                self._slots = [(node.value.func, "value", None)]
                self._add_arguments(node.value)
            return
        if not isinstance(node, (ast.Assign, ast.AugAssign)):
            return
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if isinstance(node, ast.Assign) and isinstance(target, ast.Subscript):
            key = (
                (target, "slice", None)
                if sys.version_info >= (3, 9)
                else (target.slice, "value", None)
            )
            parts = list(ast.walk(target.slice))
            if not any(isinstance(part, ast.Slice) for part in parts) and not isinstance(
                _get(key), ast.Constant
            ):
                self._slots = [(target, "value", None), key]
                self._add((node, "value", None))
            return
        if not any(isinstance(part, ast.Call) for part in ast.walk(target)):
            self._container = copy.copy(target)
            setattr(self._container, "ctx", ast.Load())  # noqa: B010
            self._slots = [(ast.Expr(self._container), "value", None)]
            self._add((node, "value", None))
            if isinstance(node, ast.Assign) and not self._meets_itself:
                self._slots = []

    def _add_arguments(self, call: ast.Call) -> None:
        for index in range(len(call.args)):
            self._add((call, "args", index))
        for keyword in call.keywords:
            self._add((keyword, "value", None))

    def _add(self, slot: Slot) -> None:
        node = _get(slot)
        if node is None or isinstance(node, ast.Constant):
            return
        if self._is_the_container(node):
            self._meets_itself = True
        elif isinstance(node, (ast.List, ast.Tuple, ast.Dict)):
            for field in ("keys", "values") if isinstance(node, ast.Dict) else ("elts",):
                for index in range(len(getattr(node, field))):
                    self._add((node, field, index))
        elif isinstance(node, ast.Starred):
            self._add((node, "value", None))
        elif isinstance(node, ast.BinOp) and any(map(self._is_the_container, ast.walk(node))):
            self._add((node, "left", None))
            self._add((node, "right", None))
        elif isinstance(node, ast.Call) and self._builds(node):
            self._add_arguments(node)
        else:
            self._slots.append(slot)

    def _is_the_container(self, node: ast.AST) -> bool:
        return isinstance(self._container, type(node)) and ast.dump(node) == ast.dump(
            self._container
        )

    def _builds(self, call: ast.Call) -> bool:
        name = self._program.dotted(call)
        own = self._is_the_container(getattr(call.func, "value", call))
        self._meets_itself |= own and last_name(name) == "append"
        plain = own or name.rpartition(".")[0] in ("", "numpy", "pandas")
        return (
            plain and last_name(name) in _BUILDERS and not self._program.functions_named(call.func)
        )

    def hoist(self) -> ast.Tuple:
        """Gives the parts, the container first, and has the statement take them from VALUES."""
        parts = list(map(_get, self._slots))
        for number, (node, field, index) in enumerate(self._slots):
            taken = ast.parse(f"{VALUES}[{number}]", mode="eval").body
            for part in ast.walk(taken):
                ast.copy_location(part, parts[number])
            if index is None:
                setattr(node, field, taken)
            else:
                getattr(node, field)[index] = taken
        return ast.Tuple(parts, ast.Load())


def _get(slot: Slot) -> Any:
    node, field, index = slot
    value: Any = getattr(node, field, None)
    return value if index is None else value[index]


class Trimmer:
    def __init__(self) -> None:
        self.trimmed: set[int] = set()  # the statements that have been left out at least once
        self._runs: dict[int, int] = {}
        self._labels: set[str] = set()

    def keeps(
        self, statement: int, values: Sequence[Any], texts: Sequence[bool], stamps: bool
    ) -> bool:
        runs = self._runs[statement] = min(KEPT + 1, self._runs.get(statement, 0) + 1)
        figures: list[tuple[Any, bool]] = []
        for value, text in zip(values[1:], texts[1:]):
            for part in _flat(value):
                figures.append((part, text))
                if len(figures) > _MOST_FIGURES:
                    return True
        readings = [self._is_reading(*one, stamps) for one in figures]
        if runs <= KEPT or not (all(readings) and _is_filling(values[0])):
            return True
        self.trimmed.add(statement)
        return False

    def _is_reading(self, value: Any, made_of_readings: bool, stamps: bool) -> bool:
        if value is None or isinstance(value, Idle):
            return True
        if isinstance(value, str) and len(value) <= _MOST_LETTERS:  # a label comes again and again
            label = re.sub(r"[\d\s,.+-]+", "0", value) if made_of_readings else value
            known = label in self._labels
            if len(self._labels) < _MOST_LABELS:
                self._labels.add(label)
            return known
        if isinstance(value, _TIMES):
            return stamps or isinstance(value, datetime.timedelta)
        small = isinstance(value, numbers.Real) and sys.getsizeof(value) <= _LARGEST_NUMBER
        return small and (stamps or not _is_now(value))


def _flat(value: Any, depth: int = 3) -> Iterator[Any]:
    parts: Iterable[Any]
    if depth and isinstance(value, dict):
        parts = (part for pair in value.items() for part in pair)
    elif depth and isinstance(value, (list, tuple)):
        parts = value
    else:
        yield value
        return
    for part in parts:
        yield from _flat(part, depth - 1)


def _is_filling(container: Any) -> bool:
    """A library's object may do anything with what it is given, so that call is always made."""
    kind = type(container)
    if kind.__module__.partition(".")[0] not in _PLAIN_MODULES or isinstance(
        container, numbers.Number
    ):
        return False
    sized = getattr(container, "obj", container) if kind.__name__.endswith("Indexer") else container
    return (
        len(sized) >= KEPT if hasattr(sized, "__len__") else kind.__name__ in ("StringIO", "Queue")
    )


def _is_now(value: Any) -> bool:
    """Programs keep the times of events for their work; a measurement keeps durations."""
    clocks = (time.time(), time.monotonic())
    return any(abs(value / unit - now) < 1 for now in clocks for unit in (1, 1e3, 1e9))
