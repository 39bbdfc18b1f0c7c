"""Where code and objects come from, as the user would name it."""

from __future__ import annotations

import dis
import linecache
import os
import sys
import types
from functools import lru_cache
from typing import Any

from .. import places
from ..doubts.notes import INSPECTED
from ..places import PROBE, PYTHON, STANDARD, USER
from .answers import Place

_PROBE = os.path.join(places.PROBES, "leakbench_probe", "")
INSPECTION, _STEPS, _DOUBTS = (f"{_PROBE}{part}/" for part in ("inspection", "steps", "doubts"))
_LONGEST_SOURCE = 100

owner = lru_cache(maxsize=None)(places.owner)


def workloads_part(files: list[str]) -> list[int]:
    """Which frames of a stack, innermost first, are the workload's. None are of our own doing."""
    kept: list[int] = []
    stepped = False
    for depth, file in enumerate(files):
        if file.endswith("/multiprocessing/process.py"):  # a fork has its parent's frames too
            return kept or [depth]
        if owner(file) != PROBE:
            kept += [depth] * (not stepped or not file.startswith("<"))
        elif file.startswith(_STEPS):
            stepped = True
        elif not file.startswith(_DOUBTS):  # which wrap some of the workload's calls
            return kept if stepped else []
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


def short(file: str) -> str:
    """Enough to tell the user's tasks.py from asyncio's, and nothing of this machine."""
    _, installed, inside = file.rpartition("-packages/")
    if installed or not os.path.isabs(file):
        return inside
    path = os.path.realpath(file)
    if path.startswith(STANDARD):
        return "python{}.{}/{}".format(*sys.version_info[:2], path[len(STANDARD) :])
    for folder in (INSPECTED, os.getcwd()):
        if path.startswith(os.path.join(os.path.realpath(folder), "")):
            return os.path.relpath(path, os.path.realpath(folder))
    return "/".join(path.split("/")[-2:])


def place(file: str, line: int, function: str = "") -> Place:
    source = linecache.getline(file, line).strip()
    source = source if len(source) <= _LONGEST_SOURCE else f"{source[:_LONGEST_SOURCE]}..."
    return Place(short(file), line, _functions(file).get(line, function), owner(file), source)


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
