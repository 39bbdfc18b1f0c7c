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
from .trimming import Trimmer
from .waits import Waits


class Hooks:
    waits: Waits
    stand_in = staticmethod(stand_ins.importing)

    def __init__(self) -> None:
        self.trimmer = Trimmer()
        self.keeps = self.trimmer.keeps

    def __reduce__(self) -> tuple[Any, ...]:
        """cloudpickle sends a script's functions to workers with their globals, this among them."""
        waits = types.SimpleNamespace(nap=time.sleep, hold=time.sleep, key=str, last_key=str)
        idle = {
            "keeps": "{}".format,
            "may_set": partial(slice, None),
            "moved_on": iter,
            "watch": nullcontext,
            "passed": partial(slice, None),
        }
        return partial(types.SimpleNamespace, waits=waits, **idle), ()


def main_module(program: Program, hooks: Hooks, args: Sequence[str]) -> types.ModuleType:
    path = program.sources[program.main].path
    module = types.ModuleType("__main__")
    vars(module).update({HOOKS: hooks}, **program.globals.get(path, {}))
    if path.endswith(".py"):  # multiprocessing's spawn runs that file again
        module.__file__ = path
    else:
        vars(module).update(display=print)
    os.environ["MPLBACKEND"] = "Agg"  # plt.show() would wait for its window to be closed
    sys.argv[:] = [path, *args]
    sys.path.insert(0, os.path.dirname(path))
    sys.meta_path.insert(0, _Siblings(program, hooks))
    sys.modules["__main__"] = module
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
        self._hooks, self._globals = hooks, program.globals
        self._trees = {source.path: tree for tree, source in program.sources.items()}
        del self._trees[program.sources[program.main].path]
        self._names = {os.path.basename(path)[:-3] for path in self._trees}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = importlib.machinery.PathFinder.find_spec(name) if name in self._names else None
        if spec is None or spec.origin not in self._trees:
            return None
        tree = self._trees[spec.origin]
        added = {HOOKS: self._hooks, **self._globals.get(spec.origin, {})}

        class Loader(importlib.machinery.SourceFileLoader):
            def exec_module(self, module: types.ModuleType) -> None:
                vars(module).update(added)
                exec(compile(tree, self.path, "exec", dont_inherit=True), vars(module))

        spec.loader = Loader(name, spec.origin)
        return spec
