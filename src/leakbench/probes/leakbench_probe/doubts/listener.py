"""Marks the user's code as it is loaded, and listens for steps that read the clock."""

from __future__ import annotations

import ast
import importlib.machinery
import os
import sys
from types import CodeType, ModuleType
from typing import Any, Callable

from .clock import Clock
from .marking import Marking
from .marks import NAME

_LARGEST_MARKED = 500_000  # bytes


class Listener:
    def __init__(self, active: bool) -> None:
        """Unless it is `active`, it touches nothing."""
        self._active = active and sys.version_info >= (3, 8)
        self.clock = Clock()
        self.sizes: set[float | None] = set()  # at which the user's code acts on a container
        self._folder = ""

    def mark(
        self, tree: ast.Module, path: str, works: Callable[[ast.AST], bool] = bool
    ) -> dict[str, Any]:
        """Changes `tree`, and gives the globals that it then needs."""
        if not self._active:
            return {}
        marking = Marking(tree, path, works)
        self.sizes |= marking.sizes
        return {NAME: marking.marks} if marking.marks else {}

    def compiled(self, source: bytes, path: str, module: ModuleType) -> CodeType:
        if self._active and len(source) <= _LARGEST_MARKED:
            tree = ast.parse(source, path)
            needed = self.mark(tree, path)
            if needed:
                vars(module).update(needed)
                return compile(tree, path, "exec", dont_inherit=True)
        return compile(source, path, "exec", dont_inherit=True)

    def mark_modules_in(self, folder: str) -> None:
        if self._active:
            self._folder = folder
            sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        file = os.path.join(self._folder, f"{name}.py")
        spec = importlib.machinery.PathFinder.find_spec(name) if os.path.isfile(file) else None
        if spec is None or spec.origin != file:
            return None
        compiled = self.compiled

        class Loader(importlib.machinery.SourceFileLoader):
            def exec_module(self, module: ModuleType) -> None:
                exec(compiled(self.get_data(file), file, module), vars(module))

        spec.loader = Loader(name, file)
        return spec
