"""Whose code a file holds, and a line of it as the user would name it."""

from __future__ import annotations

import dis
import linecache
import os
import sys
import types
from functools import lru_cache
from typing import Any

from ..places import PROBES

EXPLAIN = os.path.dirname(os.path.realpath(__file__)) + os.sep
_STANDARD = os.path.dirname(os.path.realpath(os.__file__)) + os.sep
USER, PYTHON, PROBE = "<user>", "<python>", "<leakbench>"
_LONGEST_SOURCE = 100
# Code that a library writes to a temporary folder.
_GENERATED = {"/__autograph_generated_": "tensorflow", "/torchinductor_": "torch"}


@lru_cache(maxsize=None)
def owner(file: str) -> str:
    """A package's import name, or USER, PYTHON or PROBE."""
    path = os.path.realpath(file) if os.path.isabs(file) else file
    if path.startswith(PROBES):
        return PROBE
    _, installed, inside = file.rpartition("-packages/")
    if installed:
        return inside.split("/")[0].split(".")[0]
    for mark, package in _GENERATED.items():
        if mark in file:
            return package
    if path.startswith((_STANDARD, "<")):
        return PYTHON
    if file.endswith((".pyx", ".pxi", ".pxd", ".c", ".cpp")) and not os.path.exists(file):
        folders = [folder for folder in file.split("/")[:-1] if folder in sys.modules]
        return folders[0] if folders else PYTHON
    return USER


def workloads_part(files: list[str]) -> list[int]:
    """Which frames of a stack, innermost first, are the workload's. None are of our own doing."""
    kept: list[int] = []
    stepped = False
    for depth, file in enumerate(files):
        if file.startswith(EXPLAIN):
            return kept if stepped else []
        if file.endswith("/multiprocessing/process.py"):  # a fork has its parent's frames too
            return kept or [depth]
        if owner(file) == PROBE:
            stepped = True
        elif not stepped or not file.startswith("<"):
            kept.append(depth)
    return kept


def module_owner(name: object) -> str:
    file = attributes(sys.modules.get(name) if type(name) is str else None).get("__file__")
    if type(file) is str:
        return owner(file)
    # An extension's submodule has no file, and neither has a program given with -c.
    parent = name.rpartition(".")[0] if type(name) is str else ""
    return module_owner(parent) if parent else USER if name == "__main__" else PYTHON


def attributes(item: object) -> Any:
    """Its __dict__, read without running any of its code."""
    try:
        found = object.__getattribute__(item, "__dict__")
    except Exception:
        return {}
    return found if issubclass(type(found), (dict, types.MappingProxyType)) else {}


def short(file: str, home: str) -> str:
    """Enough to tell the user's tasks.py from asyncio's, and nothing of this machine."""
    _, installed, inside = file.rpartition("-packages/")
    if installed or not os.path.isabs(file):
        return inside
    path = os.path.realpath(file)
    if path.startswith(_STANDARD):
        return "python{}.{}/{}".format(*sys.version_info[:2], path[len(_STANDARD) :])
    for folder in (home, os.getcwd()):
        if path.startswith(os.path.join(os.path.realpath(folder), "")):
            return os.path.relpath(path, os.path.realpath(folder))
    return "/".join(path.split("/")[-2:])


def place(file: str, line: int, home: str, function: str = "") -> dict[str, Any]:
    source = linecache.getline(file, line).strip()
    return {
        "file": short(file, home),
        "line": line,
        "function": _functions(file).get(line, function),
        "owner": owner(file),
        "source": source if len(source) <= _LONGEST_SOURCE else f"{source[:_LONGEST_SOURCE]}...",
    }


@lru_cache(maxsize=None)
def _functions(file: str) -> dict[int, str]:
    """The function of each line: tracemalloc records none, and old code objects omit the class."""
    try:
        pending = [
            ("", compile("".join(linecache.getlines(file)), file, "exec", dont_inherit=True))
        ]
    except (SyntaxError, ValueError):
        return {}
    names: dict[int, str] = {}
    for name, code in pending:  # outermost first, so that a `def` line is its maker's
        for _, line in dis.findlinestarts(code):
            names.setdefault(line or 0, name)
        for inner in code.co_consts:
            if type(inner) is types.CodeType:
                own = "" if inner.co_name.startswith("<") else inner.co_name
                pending.append((".".join(filter(None, (name, own))), inner))
    return names
