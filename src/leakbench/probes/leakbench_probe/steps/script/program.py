"""A script and the modules beside it as syntax trees, and what refers to what by name."""

from __future__ import annotations

import ast
import os
import re
from typing import Iterator, Tuple, Union

from . import sources

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
Loop = Union[ast.For, ast.AsyncFor, ast.While]
Variable = Tuple[object, str]  # its scope and its name; an attribute has no scope

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
LOOPS = (ast.For, ast.AsyncFor, ast.While)
# A compiler reads such a function's code, and would not know ours.
_COMPILERS = re.compile(r"(^|\.)(n?jit|function|script|compile|(gu)?vectorize|kernel|cfunc)$")
_LARGEST_MODULE = 500_000


class Program:
    def __init__(self, path: str) -> None:
        """Raises SyntaxError, OSError or sources.Unreadable."""
        script = sources.read(path)
        self.main = sources.parse(script.text, path)
        self.sources: dict[ast.Module, sources.Source] = {self.main: script}
        self.globals: dict[str, dict[str, object]] = {}  # by file: what its changed code needs
        self._add_siblings(self.main, os.path.dirname(path))
        self.nodes = [node for tree in self.sources for node in in_order(tree)]
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.loops = [node for node in self.nodes if isinstance(node, LOOPS)]
        self._imported: dict[str, str] = {}
        self._defined: dict[str, list[Function | ast.ClassDef]] = {}
        self._local: set[Variable] = set()
        for node in self.nodes:
            self._index(node)

    def _add_siblings(self, tree: ast.Module, folder: str) -> None:
        for name in imported_modules(tree):
            path = os.path.join(folder, f"{name}.py")
            known = any(source.path == path for source in self.sources.values())
            if known or not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_MODULE:
                continue
            try:
                source = sources.read(path)
                sibling = sources.parse(source.text, path)
            except (OSError, SyntaxError, ValueError):
                continue  # importing it will say what is wrong
            self.sources[sibling] = source
            self._add_siblings(sibling, folder)

    def _index(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            self._imported.update({one.asname: one.name for one in node.names if one.asname})
        elif isinstance(node, ast.ImportFrom):
            for one in node.names:
                self._imported[one.asname or one.name] = f"{node.module}.{one.name}"
        elif isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            self._defined.setdefault(node.name, []).append(node)
        elif isinstance(node, ast.arg):
            self._local.add((self.function_of(node), node.arg))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            function = self.function_of(node)
            shared = (
                n for n in ast.walk(function or node) if isinstance(n, (ast.Global, ast.Nonlocal))
            )
            if function and not any(node.id in one.names for one in shared):
                self._local.add((function, node.id))

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        """Innermost first."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def function_of(self, node: ast.AST) -> Function | None:
        return next((one for one in self.around(node) if isinstance(one, FUNCTIONS)), None)

    def source_of(self, node: ast.AST) -> sources.Source:
        return next(self.sources[one] for one in self.around(node) if isinstance(one, ast.Module))

    def in_script(self, node: ast.AST) -> bool:
        return self.source_of(node) is self.sources[self.main]

    def place(self, node: ast.stmt) -> str:
        """As `--line` takes it."""
        file = "" if self.in_script(node) else f"{os.path.basename(self.source_of(node).path)}:"
        return f"{file}{node.lineno}"

    def code(self, node: ast.stmt) -> str:
        return self.source_of(node).lines[node.lineno - 1].strip()[:80]

    def statement_at(self, place: str) -> ast.stmt | None:
        found = [n for n in self.nodes if isinstance(n, ast.stmt) and self.place(n) == place]
        return found[0] if found else None

    def block_of(self, node: ast.stmt) -> list[ast.stmt]:
        fields = (value for _, value in ast.iter_fields(self.parents[node]))
        return next(value for value in fields if isinstance(value, list) and node in value)

    def variable(self, node: ast.AST) -> Variable | None:
        """The one that `node` is, or is an item of."""
        while isinstance(node, ast.Subscript):
            node = node.value
        if isinstance(node, ast.Attribute):
            return None, node.attr
        if not isinstance(node, (ast.Name, ast.arg)):
            return None
        name = node.id if isinstance(node, ast.Name) else node.arg
        return next(((s, name) for s in self.around(node) if (s, name) in self._local), ("", name))

    def dotted(self, node: ast.AST) -> str:
        """Such as "time.sleep", whatever it was imported as. A call is named by what it calls."""
        if isinstance(node, ast.Call):
            return self.dotted(node.func)
        if isinstance(node, ast.Attribute):
            return f"{self.dotted(node.value)}.{node.attr}"
        return self._imported.get(node.id, node.id) if isinstance(node, ast.Name) else ""

    def functions_named(self, node: ast.AST) -> list[Function]:
        """The program's own that a name or an attribute may stand for."""
        found: list[Function] = []
        for one in self._defined.get(last_name(self.dotted(node)), []):
            members = one.body if isinstance(one, ast.ClassDef) else [one]
            # A library calls a class's special methods, and a thread's run().
            found += [
                member
                for member in members
                if isinstance(member, FUNCTIONS)
                and (member is one or member.name.startswith("__") or member.name == "run")
            ]
        return found

    def reached_from(self, *starts: ast.AST) -> list[ast.AST]:
        """The nodes in `starts`, and those of every function that they name, and so on."""
        pending, seen, nodes = list(starts), set(starts), []
        for start in pending:
            for node in running(start):
                nodes.append(node)
                if isinstance(node, (ast.Name, ast.Attribute)):
                    bodies = [part for f in self.functions_named(node) for part in f.body]
                    pending += [part for part in bodies if part not in seen]
                    seen.update(bodies)
        return nodes

    def assignments(self) -> Iterator[tuple[ast.AST, ast.expr]]:
        """Each target with the value that it gets, or gets a part of; parameters too."""
        for node in self.nodes:
            pairs: list[tuple[ast.AST, ast.expr | None]] = []
            if isinstance(node, ast.Assign):
                pairs = [(target, node.value) for target in node.targets]
            elif isinstance(node, (ast.AugAssign, ast.AnnAssign, ast.NamedExpr)):
                pairs = [(node.target, node.value)]
            elif isinstance(node, (ast.For, ast.comprehension)):
                pairs = [(node.target, node.iter)]
            elif isinstance(node, ast.withitem) and node.optional_vars:
                pairs = [(node.optional_vars, node.context_expr)]
            elif isinstance(node, ast.Call):
                pairs = list(self._passed(node))
            for target, value in pairs:
                if value is not None:
                    yield from _unpacked(target, value)

    def _passed(self, call: ast.Call) -> Iterator[tuple[ast.arg, ast.expr]]:
        for function in self.functions_named(call.func):
            parameters = [one for one in function.args.args if one.arg not in ("self", "cls")]
            yield from zip(parameters, call.args)
            for keyword in call.keywords:
                named = (p for p in parameters + function.args.kwonlyargs if p.arg == keyword.arg)
                yield from ((parameter, keyword.value) for parameter in named)

    def is_compiled(self, node: ast.AST) -> bool:
        function = self.function_of(node)
        if function is None:
            return False
        calls = (n for n in self.nodes if isinstance(n, ast.Call) and n.args)
        given_to = [call for call in calls if function in self.functions_named(call.args[0])]
        parts = (part for one in function.decorator_list for part in ast.walk(one))
        return any(_COMPILERS.search(self.dotted(part)) for part in [*parts, *given_to])


def in_order(node: ast.AST) -> Iterator[ast.AST]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += list(ast.iter_child_nodes(node))[::-1]


def running(node: ast.AST) -> Iterator[ast.AST]:
    """Its nodes, without the bodies of the functions that it only defines."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        parts = node.decorator_list if isinstance(node, FUNCTIONS) else ast.iter_child_nodes(node)
        pending += list(parts)[::-1]


def imported_modules(tree: ast.AST) -> list[str]:
    """By their top-level names."""
    names: list[str] = []
    for node in in_order(tree):
        if isinstance(node, ast.Import):
            names += [one.name for one in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return list(dict.fromkeys(name.partition(".")[0] for name in names))


def last_name(dotted: str) -> str:
    return dotted.rpartition(".")[2]


def arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _unpacked(target: ast.AST, value: ast.expr) -> Iterator[tuple[ast.AST, ast.expr]]:
    if not isinstance(target, (ast.Tuple, ast.List)):
        yield target, value
        return
    paired = isinstance(value, (ast.Tuple, ast.List)) and len(value.elts) == len(target.elts)
    for index, part in enumerate(target.elts):
        yield from _unpacked(part, getattr(value, "elts")[index] if paired else value)  # noqa: B009
