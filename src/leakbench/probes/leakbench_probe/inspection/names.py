"""The packages, and their functions, that a frame's current line names.

A native function has no frame, so the line's text is all that tells which one was called.
"""

from __future__ import annotations

import ast
import linecache
import re
import types
from functools import lru_cache
from typing import Any

from . import locations
from .heap import type_module

_FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType)


def named_packages(frame: Any) -> list[str]:
    variables = {**frame.f_globals, **frame.f_locals}
    words = re.findall(r"\w+", linecache.getline(frame.f_code.co_filename, frame.f_lineno))
    return list(dict.fromkeys(filter(None, (_package(variables.get(word)) for word in words))))


def named_calls(frame: Any) -> list[str]:
    """Such as "duckdb fetchall": each call in a chain is put down to the chain's first name."""
    variables = {**frame.f_globals, **frame.f_locals}
    calls = _calls(frame.f_code.co_filename).get(frame.f_lineno, ())
    packages = ((_package(variables.get(first)), called) for first, called in calls)
    # Between releases, a package's types can move to a private module of the same name.
    return [f"{package.lstrip('_')} {called}" for package, called in packages if package]


def _package(item: Any) -> str:
    if issubclass(type(item), types.ModuleType):
        module = locations.attributes(item).get("__name__")
    elif type(item) in _FUNCTIONS:
        module = item.__module__
    else:
        module = type_module(item if isinstance(item, type) else type(item))
    owner = locations.module_owner(module)
    return "" if owner.startswith("<") else owner


@lru_cache(maxsize=None)
def _calls(file: str) -> dict[int, list[tuple[str, str]]]:
    """By line: the name that each call starts from, and the one that it calls."""
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return {}
    found: dict[int, list[tuple[str, str]]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            first = node.func
            while isinstance(first, (ast.Attribute, ast.Call)):
                first = first.value if isinstance(first, ast.Attribute) else first.func
            if isinstance(first, ast.Name):
                call = first.id, getattr(node.func, "attr", first.id)
                for line in {node.lineno, getattr(node.func, "end_lineno", node.lineno)}:
                    found.setdefault(line, []).append(call)
    return found
