"""Compiles a new environment's Python files, as a first import that did would raise the peak."""

import os
from contextlib import suppress
from pathlib import Path

from leakbench.environments.cache.manifest import walk
from leakbench.errors import BuildError
from leakbench.processes.supervised import run_tool

_NEVER_IMPORTED = ("test", "tests", "idlelib", "lib2to3", "pydoc_data", "turtledemo", "pip")
# Above this, compiling would take longer than the build, and libraries dwarf the compiler's memory.
_MOST_SOURCE_BYTES = 50_000_000


def compile_sources(prefix: Path) -> None:
    for library in {path.resolve() for path in prefix.glob("lib/python3.*")}:
        files = walk(library, _NEVER_IMPORTED)
        if sum(file.st_size for name, file in files if name.endswith(".py")) > _MOST_SOURCE_BYTES:
            continue
        workers = min(len(os.sched_getaffinity(0)), 8)
        argv: list[str | Path] = [prefix / "bin/python", "-I", "-m", "compileall", "-qq"]
        argv += [f"-j{workers}", "-x", f"/({'|'.join(_NEVER_IMPORTED)})/", "."]
        with suppress(BuildError):  # packages ship templates and files for other Pythons
            run_tool(argv, {}, library, what="compiling")
