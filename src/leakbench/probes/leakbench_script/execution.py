"""Runs the changed code as `python SCRIPT ARG...` would, and what that code calls."""

from __future__ import annotations

import ast
import importlib.machinery
import inspect
import linecache
import os
import sys
import time
import types
from contextlib import nullcontext
from functools import partial
from typing import Any, Sequence

from . import stand_ins
from .program import Program
from .rewrite import HOOKS
from .waits import Waits

_READINGS_KEPT = 8


class Hooks:
    waits: Waits
    stand_in = staticmethod(stand_ins.importing)

    def __init__(self) -> None:
        self._runs: dict[int, int] = {}

    def has_room(self, statement: int, most: int = _READINGS_KEPT) -> bool:
        runs = self._runs[statement] = min(most + 1, self._runs.get(statement, 0) + 1)
        return runs <= most

    def __reduce__(self) -> tuple[Any, ...]:
        """cloudpickle sends a script's functions to workers with their globals, this among them."""
        waits = types.SimpleNamespace(nap=time.sleep, hold=time.sleep, key=str, last_key=str)
        idle = {
            "has_room": slice,
            "moved_on": iter,
            "watch": nullcontext,
            "passed": partial(slice, None),
        }
        return partial(types.SimpleNamespace, waits=waits, **idle), ()


def main_module(program: Program, hooks: Hooks, args: Sequence[str]) -> types.ModuleType:
    path = program.sources[program.main].path
    module = types.ModuleType("__main__")
    vars(module).update({HOOKS: hooks})
    if path.endswith(".py"):  # multiprocessing's spawn runs that file again
        module.__file__ = path
    else:
        vars(module).update(display=print)
    os.environ["MPLBACKEND"] = "Agg"  # plt.show() would wait for its window to be closed
    sys.argv[:] = [path, *args]
    sys.path.insert(0, os.path.dirname(path))
    sys.meta_path.insert(0, _Siblings(program, hooks))
    sys.modules["__leakbench_probe__"], sys.modules["__main__"] = sys.modules["__main__"], module
    return module


def run(program: Program, module: types.ModuleType) -> None:
    source = program.sources[program.main]
    lines = [f"{line}\n" for line in source.lines]
    linecache.cache[source.path] = (len(source.text), None, lines, source.path)
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    code = compile(program.main, source.path, "exec", flags, dont_inherit=True)
    result = eval(code, vars(module))
    if code.co_flags & inspect.CO_COROUTINE:
        import asyncio

        asyncio.run(result)


class _Siblings:
    """Imports the modules beside the script in their changed form."""

    def __init__(self, program: Program, hooks: Hooks) -> None:
        self._hooks = hooks
        self._trees = {source.path: tree for tree, source in program.sources.items()}
        del self._trees[program.sources[program.main].path]
        self._names = {os.path.basename(path)[:-3] for path in self._trees}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = importlib.machinery.PathFinder.find_spec(name) if name in self._names else None
        if spec is None or spec.origin not in self._trees:
            return None
        tree, hooks = self._trees[spec.origin], self._hooks

        class Loader(importlib.machinery.SourceFileLoader):
            def exec_module(self, module: types.ModuleType) -> None:
                vars(module)[HOOKS] = hooks
                exec(compile(tree, self.path, "exec", dont_inherit=True), vars(module))

        spec.loader = Loader(name, spec.origin)
        return spec
