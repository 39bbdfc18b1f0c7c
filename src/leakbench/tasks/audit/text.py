"""The text of a file as people save it, within a size limit."""

import codecs
import re
import sys
from pathlib import Path

from leakbench.errors import LeakbenchError
from leakbench.units import format_bytes

MAX_BYTES = 10_000_000
MAX_REQUIREMENTS = 10_000
STDIN = Path("-")

# UTF-32's marks begin with UTF-16's, so they go first.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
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
        # Names and versions are ASCII, so a comment in a legacy encoding does no harm.
        text = data.decode(_encoding(data), errors="replace")
        if "\0" in text:
            raise LeakbenchError(f"{path}: is not text in one encoding; save it as UTF-8.")
        for stray, replacement in _STRAYS.items():
            text = text.replace(stray, replacement)
        text = _COLOUR.sub("", text)
        return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for marks, encoding in _MARKS:
        if data.startswith(marks):
            return encoding
    if len(data) > 1 and 0 in data[:2]:
        return "utf-16-le" if data[0] else "utf-16-be"
    return "utf-8"
