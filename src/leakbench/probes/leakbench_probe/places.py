"""Tells the user's own code from Python's, from an installed library's and from leakbench's."""

from __future__ import annotations

import os
from types import CodeType

_PYTHON = os.path.dirname(os.path.realpath(os.__file__)) + os.sep
PROBES = os.path.dirname(os.path.dirname(os.path.realpath(__file__))) + os.sep


def ours(file: str) -> bool:
    return os.path.realpath(file).startswith(PROBES)


def is_installed(code: CodeType) -> bool:
    return "-packages/" in code.co_filename


def is_pythons(code: CodeType) -> bool:
    name = code.co_filename
    inside = os.path.realpath(name).startswith(_PYTHON) and not is_installed(code)
    return inside or name.startswith("<frozen ")


def is_own(code: CodeType) -> bool:
    return not (is_installed(code) or is_pythons(code) or ours(code.co_filename))


def place(code: CodeType, line: int | None) -> str:
    return f"{os.path.basename(code.co_filename)}:{line}"
