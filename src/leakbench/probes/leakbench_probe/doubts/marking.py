"""Marks the places in a user's file at which work can fail unseen, or wait long for its turn.

The marks only count. They change nothing that the code does.
"""

from __future__ import annotations

import ast
import datetime
import os
import re
from contextlib import suppress
from typing import Any, Callable, Iterator

from . import failures, notes
from .marks import NAME, Attempt, Call, Guard, Marks

# A compiler reads such a function's code, and would not know ours.
COMPILERS = re.compile(r"(^|\.)(n?jit|function|script|compile|(gu)?vectorize|kernel|cfunc)$")
# These can be given any function to compile.
_READS_FUNCTIONS = re.compile(r"(numba|pandas|torch|cupy|taichi|warp)\b")
_CLOCKS = re.compile(r"(time|monotonic|perf_counter|process_time)(_ns)?$|(utc)?now$")
_IDLE = re.compile(r"(print|debug|info|warning|error|log|collect|sleep|flush|timedelta)$")
_CATCH_ALL, _CATCHERS = ("Exception", "BaseException"), ("suppress", "raises", "assertRaises")
_RARE = 100  # passes; any clean verdict has seen a branch that runs more often
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_EXITS = (ast.Continue, ast.Return)


class Marking:
    def __init__(
        self, tree: ast.Module, path: str, works: Callable[[ast.AST], bool] = bool
    ) -> None:
        """Changes `tree`, which then needs `marks` as a global. `works` may rule statements out."""
        self.marks, self._path, self._works = Marks(), path, works
        self.sizes: set[float | None] = set()  # at which it acts on a container; None if its bound
        nodes = list(ast.walk(tree))
        self._values: dict[str, ast.expr] = {}
        for node in reversed(nodes):
            for target in node.targets if isinstance(node, ast.Assign) else ():
                values = _unpacked(getattr(node, "value"))  # noqa: B009
                self._values.update(zip(map(_name, _unpacked(target)), values))
        calls = (node for node in nodes if isinstance(node, ast.Call) and node.args)
        self._compiled = {_name(c.args[0]) for c in calls if COMPILERS.search(_name(c.func))}
        self._raises_at = {node.lineno for node in nodes if isinstance(node, ast.Raise)}
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        loads = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Load))
        self._handed_on = {_name(node) for node in loads if node not in called}
        imported = (getattr(node, "module", None) or getattr(node, "name", "") for node in nodes)
        self._compiles = any(_READS_FUNCTIONS.match(name or "") for name in imported)
        for block in list(self._blocks(tree)):
            rests = self._rests(block) if any(map(_only_leaves, block)) else {}
            for node in block:
                if isinstance(node, ast.Try):
                    self._mark_try(node)
                elif isinstance(node, ast.With):
                    self._mark_with(node)
                elif isinstance(node, FUNCTIONS):
                    self._mark_function(node)
                elif isinstance(node, ast.If):
                    self._mark_if(node, rests.get(node, []))
        if self.marks:
            ast.fix_missing_locations(tree)

    def _blocks(self, tree: ast.AST) -> Iterator[list[ast.stmt]]:
        pending = [tree]
        for node in pending:
            if isinstance(node, FUNCTIONS) and self._is_compiled(node):
                continue
            for field in ("body", "orelse", "finalbody", "handlers", "cases"):
                block = getattr(node, field, None)
                if isinstance(block, list):
                    pending += block
                    yield list(block)

    def _add(self, mark: object, like: ast.AST, call: str = "") -> ast.expr:
        if self.marks[-1:] != [mark]:
            self.marks.append(mark)
        added = ast.parse(f"{NAME}[{len(self.marks) - 1}]{call}", mode="eval").body
        for node in ast.walk(added):
            ast.copy_location(node, like)
        return added

    def _site(self, node: ast.stmt) -> str:
        return notes.key_of(f"{self._path}:{node.lineno}")

    def _mark_function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        wrapped = set(map(_name, node.decorator_list)) - {"property", "staticmethod", "classmethod"}
        by_others = (
            isinstance(node, ast.AsyncFunctionDef) or wrapped or node.name in self._handed_on
        )
        first = ast.get_docstring(node) is not None
        if by_others and node.body[first:] and not self._compiles and not self._is_compiled(node):
            mark = self._add(Call(self._site(node), self._raises_at), node)
            around = ast.With([ast.withitem(mark, None)], node.body[first:])
            node.body = [*node.body[:first], ast.copy_location(around, node.body[first])]

    def _is_compiled(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
        named = (_name(part) for one in node.decorator_list for part in ast.walk(one))
        return node.name in self._compiled or any(map(COMPILERS.search, named))

    def _mark_try(self, node: ast.Try) -> None:
        if not node.handlers:
            return
        loops = any(isinstance(part, ast.While) for part in node.body)
        attempt = Attempt(self._site(node), node.body[-1].lineno, loops)
        lines = range(node.lineno, node.handlers[0].lineno)
        failures.marked.setdefault(self._path, []).insert(0, (lines, attempt.failed))
        for handler in node.handlers:
            catch_all = not handler.type or _name(handler.type) in _CATCH_ALL
            called = [_name(n.func) for n in ast.walk(handler) if isinstance(n, ast.Call)]
            writes = bool(handler.name) and "write" in called
            speaks = writes or (catch_all and bool(set(called) - {"collect", "sleep"}))
            caught = ast.Expr(self._add(attempt, handler, f".caught({catch_all}, {speaks})"))
            handler.body.insert(0, ast.copy_location(caught, handler))
        around = ast.With([ast.withitem(self._add(attempt, node), None)], node.body)
        node.body = [ast.copy_location(around, node)]

    def _mark_with(self, node: ast.With) -> None:
        """`suppress` and its like are handlers too."""
        call = node.items[-1].context_expr
        if isinstance(call, ast.Call) and _name(call.func) in _CATCHERS:
            attempt = Attempt(self._site(node), node.body[-1].lineno, loops=False)
            catch_all = bool(set(map(_name, call.args)) & set(_CATCH_ALL))
            caught = ast.Expr(self._add(attempt, node, f".caught({catch_all}, False)"))
            handler = ast.ExceptHandler(None, None, [caught, ast.Raise(None, None)])
            around = ast.With([ast.withitem(self._add(attempt, node), None)], node.body)
            node.body = [ast.copy_location(ast.Try([around], [handler], [], []), node)]

    def _rests(self, block: list[ast.stmt]) -> dict[ast.stmt, list[ast.stmt]]:
        """What follows each `if` that only leaves, cut to the few statements that tell of it.

        They are one that works, and the next of each sort that sets a name in its test.
        """
        rests: dict[ast.stmt, list[ast.stmt]] = {}
        setting: dict[str, dict[tuple[bool, bool], ast.stmt]] = {}
        working: list[ast.stmt] = []
        for node in reversed(block):
            if isinstance(node, ast.If) and _only_leaves(node):
                names = set(map(_name, ast.walk(node.test)))
                found = [one for name in names for one in setting.get(name, {}).values()]
                rests[node] = sorted(found + working, key=lambda one: (one.lineno, one.col_offset))
            elif isinstance(node, (ast.Assign, ast.AugAssign)):
                sort = any(map(self._clock, ast.walk(node.value))), _is_zero(node.value)
                for name in _names_set(node):
                    setting.setdefault(name, {})[sort] = node
            working = working or [node] * self._is_work(node)
        return rests

    def _is_work(self, node: ast.stmt) -> bool:
        return self._works(node) and _works(node)

    def _mark_if(self, node: ast.If, rest: list[ast.stmt]) -> None:
        runs_if = not _only_leaves(node)
        branch = node.body if runs_if else node.orelse + rest
        parts = list(ast.walk(node.test))
        compared = any(isinstance(part, ast.Compare) for part in parts)
        names = set(map(_name, parts))
        if compared and names & {"len", "currsize"}:
            bounds = names & {"maxlen", "maxsize"}
            self.sizes |= {None} if bounds else set(filter(None, map(self._number, parts)))
        period = self._by_count(parts) or (compared and self._by_reset(parts, branch))
        if period and any(map(self._is_work, branch)):
            facts = {"kind": "branch", "place": f"{os.path.basename(self._path)}:{node.lineno}"}
            guard = self._add(Guard(self._site(node), {**facts, **period}, runs_if), node.test)
            node.test = ast.copy_location(ast.Call(guard, [node.test], []), node.test)

    def _by_count(self, parts: list[ast.AST]) -> dict[str, Any] | None:
        for part in parts:
            if isinstance(part, ast.BinOp) and isinstance(part.op, ast.Mod):
                every = self._number(part.right)
                if not isinstance(part.left, ast.Constant) and (every or _RARE) >= _RARE:
                    return {"passes": every}
        return None

    def _by_reset(self, parts: list[ast.AST], branch: list[ast.stmt]) -> dict[str, Any] | None:
        """The branch winds up again the time or the count that its test reads."""
        read = {_name(p) for p in parts if isinstance(p, (ast.Name, ast.Attribute, ast.Subscript))}
        for one in branch:
            if not (isinstance(one, (ast.Assign, ast.AugAssign)) and read & _names_set(one)):
                continue
            both = [*parts, *ast.walk(one.value)]
            most = max(filter(None, map(self._number, both)), default=0)
            clocks = list(filter(None, map(self._clock, both)))
            if clocks:
                return {"period": most / 1e9 if clocks[0].endswith("_ns") else most}
            if _is_zero(one.value) and most >= _RARE:
                return {"passes": most}
        return None

    def _clock(self, node: ast.AST) -> str:
        value = node if isinstance(node, ast.Call) else self._values.get(_name(node))
        name = _name(value.func) if isinstance(value, ast.Call) else ""
        return name if _CLOCKS.match(name) else ""

    def _number(self, node: ast.AST, depth: int = 4) -> float:
        """0 unless the code shows it."""
        if isinstance(node, ast.Constant):
            return node.value if isinstance(node.value, (int, float)) and node.value < 1e15 else 0
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
            return self._number(node.left, depth) * self._number(node.right, depth)
        if isinstance(node, ast.Call) and _name(node.func) == "timedelta":
            parts = {str(one.arg): self._number(one.value, depth) for one in node.keywords}
            with suppress(TypeError, OverflowError):
                return datetime.timedelta(**parts).total_seconds()
        named = isinstance(node, (ast.Name, ast.Attribute)) and self._values.get(_name(node))
        return self._number(named, depth - 1) if named and depth else 0


def _name(node: ast.AST) -> str:
    """The last part: of `self.a`, of `state["a"]` and of `a`."""
    if isinstance(node, ast.Subscript):
        key = getattr(node.slice, "value", None)
        key = getattr(key, "value", key)  # before Python 3.9
        return key if isinstance(key, str) else _name(node.value)
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def _only_leaves(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and len(node.body) == 1 and isinstance(node.body[0], _EXITS)


def _is_zero(node: ast.expr) -> bool:
    return getattr(node, "value", None) == 0


def _names_set(node: ast.Assign | ast.AugAssign) -> set[str]:
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    return {_name(part) for target in targets for part in _unpacked(target)}


def _unpacked(target: ast.expr) -> list[ast.expr]:
    return target.elts if isinstance(target, ast.Tuple) else [target]


def _works(statement: ast.stmt) -> bool:
    """It does more than log, wait, and wind up a count or a time."""
    value = getattr(statement, "value", None)
    if isinstance(value, ast.Call) and _IDLE.match(_name(value.func)):
        return False
    called = (_name(node.func) for node in ast.walk(statement) if isinstance(node, ast.Call))
    pieces = (ast.List, ast.Tuple, ast.JoinedStr, ast.ListComp, ast.Dict)
    return any(not (_CLOCKS.match(name) or _IDLE.match(name)) for name in called) or any(
        isinstance(node, pieces) or isinstance(getattr(node, "value", 0), bytes)
        for node in ast.walk(value or ast.Pass())
    )
