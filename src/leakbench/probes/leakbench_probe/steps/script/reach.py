"""What a piece of code may run: its own nodes, those of the functions that it names, and so on.

To follow that for each of many loops would take time as the square of the script's size. So a
`Summary` follows each function once, and keeps a set of facts as the bits of a number.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from functools import cached_property, reduce
from operator import or_
from typing import Callable, Hashable, Iterable, Iterator, TypeVar

from .program import Function, Program, running

T = TypeVar("T")
Summary = Callable[..., int]


class Bits:
    """Gives each thing a bit of its own."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}

    def __call__(self, *things: Hashable) -> int:
        return union(1 << self._numbers.setdefault(one, len(self._numbers)) for one in things)


def union(bits: Iterable[int]) -> int:
    return reduce(or_, filter(None, bits), 0)


def spread(starts: Iterable[T], following: Callable[[T], Iterable[T]]) -> list[T]:
    """`starts`, what follows from them, and so on; each once."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for one in found:
        for other in following(one):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


class Reach:
    def __init__(self, program: Program) -> None:
        self._program = program

    def nodes(self, *starts: ast.AST) -> list[ast.AST]:
        def following(one: ast.AST | str) -> Iterable[ast.AST | str]:
            return self.body(one) if isinstance(one, str) else self._names(running(one))

        parts: list[ast.AST | str] = [*starts]
        return _nodes_in(one for one in spread(parts, following) if not isinstance(one, str))

    def summary(self, facts: Callable[[ast.AST], int]) -> Summary:
        """Gives a function for the union of `facts` over `nodes(*starts)`."""
        by_name: dict[str, int] = {}

        def of(*starts: ast.AST) -> int:
            nodes = _nodes_in(starts)
            named = (by_name.get(name, 0) for name in set(self._names(nodes)))
            return union(map(facts, nodes)) | union(named)

        for names in self._cycles:
            found = of(*(part for name in names for part in self.body(name)))
            by_name.update(dict.fromkeys(names, found))
        return of

    @cached_property
    def recurring(self) -> set[Function]:
        """The functions that may start themselves again."""
        found = set()
        for names in map(set, self._cycles):
            for function in {one for name in names for one in self._program.functions[name]}:
                if names.intersection(self._names(_nodes_in(function.body))):
                    found.add(function)
        return found

    def body(self, name: str) -> list[ast.stmt]:
        return [part for function in self._program.functions[name] for part in function.body]

    def _names(self, nodes: Iterable[ast.AST]) -> Iterator[str]:
        names = (self._program.name(n) for n in nodes if isinstance(n, (ast.Name, ast.Attribute)))
        return filter(self._program.functions.__contains__, names)

    @cached_property
    def _cycles(self) -> list[list[str]]:
        """The names that reach each other, with the called before their callers (Kosaraju)."""
        called, callers = {}, defaultdict(list)
        for name in self._program.functions:
            called[name] = set(self._names(_nodes_in(self.body(name))))
            for other in called[name]:
                callers[other].append(name)
        finished, left, path = [], set(called), [("", iter(called))]
        while path:
            if name := next(filter(left.__contains__, path[-1][1]), ""):
                left.remove(name)
                path.append((name, iter(callers[name])))
            else:
                finished.append(path.pop()[0])
        cycles, left = [], set(called)
        for name in filter(left.__contains__, reversed(finished)):
            cycles.append(spread([name], lambda one: called[one] & left))
            left.difference_update(cycles[-1])
        return cycles


def _nodes_in(starts: Iterable[ast.AST]) -> list[ast.AST]:
    return [node for start in starts for node in running(start)]
