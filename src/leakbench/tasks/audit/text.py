"""The text of a file as people save it, within a size limit."""

import re
import sys
from pathlib import Path

from leakbench.errors import LeakbenchError
from leakbench.inputs import decode
from leakbench.units import format_bytes

MAX_BYTES = 10_000_000
MAX_REQUIREMENTS = 10_000
STDIN = Path("-")

# What comes along from a web page, a chat or files joined with cat.
_STRAYS = {"\ufeff": "", "\u200b": "", "\x1a": "", "\xa0": " ", "\u202f": " "}
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Reader:
    """Its limits cover a file and all that it includes."""

    def __init__(self) -> None:
        self._left = MAX_BYTES
        self._requirements = 0

    def count(self, source: str) -> None:
        """Call it for each requirement."""
        self._requirements += 1
        if self._requirements > MAX_REQUIREMENTS:
            raise LeakbenchError(
                f"{source}: audit reads at most {MAX_REQUIREMENTS:,} requirements;"
                " is this a list of packages?"
            )

    def read(self, path: Path) -> str:
        if path == STDIN:
            data = sys.stdin.buffer.read(self._left + 1)
        else:
            with path.open("rb") as stream:
                data = stream.read(self._left + 1)
        self._left -= len(data)
        if self._left < 0:
            raise LeakbenchError(
                f"{path}: audit reads at most {format_bytes(MAX_BYTES)}, includes counted;"
                " give it the output of `pip freeze` instead."
            )
        text = decode(data, errors="replace")  # names and versions are ASCII
        if "\0" in text:
            raise LeakbenchError(f"{path}: is not text in one encoding; save it as UTF-8.")
        for stray, replacement in _STRAYS.items():
            text = text.replace(stray, replacement)
        return _COLOUR.sub("", text)
