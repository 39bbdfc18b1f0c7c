"""Marks the user's code as it is loaded, and listens for steps that read the clock."""

from __future__ import annotations

import ast
import os
import sys
from io import FileIO
from types import CodeType, ModuleType
from typing import Any, Callable

from .. import beside
from .clock import Clock
from .marking import Marking
from .marks import NAME


class Listener:
    def __init__(self, active: bool) -> None:
        """Unless it is `active`, it touches nothing."""
        self._active = active and sys.version_info >= (3, 8)
        self.clock = Clock()
        self.sizes: set[float | None] = set()  # at which the user's code acts on a container

    def mark(
        self, tree: ast.Module, path: str, works: Callable[[ast.AST], bool] = bool
    ) -> dict[str, Any]:
        """Changes `tree`, and gives the globals that it then needs."""
        if not self._active:
            return {}
        marking = Marking(tree, path, works)
        self.sizes |= marking.sizes
        return {NAME: marking.marks} if marking.marks else {}

    def compiled(self, path: str, module: ModuleType) -> CodeType:
        with FileIO(path) as file:  # the user's code may have patched `open`
            source = file.read()
        if self._active and len(source) <= beside.LARGEST:
            tree = ast.parse(source, path)
            needed = self.mark(tree, path)
            if needed:
                vars(module).update(needed)
                return compile(tree, path, "exec", dont_inherit=True)
        return compile(source, path, "exec", dont_inherit=True)

    def mark_modules_in(self, folder: str) -> None:
        if self._active:
            beside.ModulesBeside(folder, os.path.isfile, self.compiled).install()
