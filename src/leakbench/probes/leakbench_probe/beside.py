"""Imports the modules beside the user's file in a changed form."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any, Callable

LARGEST = 500_000  # bytes; a larger module is imported as it is, like a library's


class ModulesBeside:
    """`code_of` compiles each file that is `wanted`, and gives its module the globals for that."""

    def __init__(
        self,
        folder: str,
        wanted: Callable[[str], bool],
        code_of: Callable[[str, ModuleType], CodeType],
    ) -> None:
        self._folder, self._wanted, self._code_of = folder, wanted, code_of

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        file, code_of = os.path.join(self._folder, f"{name}.py"), self._code_of
        spec = PathFinder.find_spec(name) if self._wanted(file) else None
        if spec is None or spec.origin != file:
            return None

        class Loader(SourceFileLoader):
            def exec_module(self, module: ModuleType) -> None:
                exec(code_of(file, module), vars(module))

        spec.loader = Loader(name, file)
        return spec
