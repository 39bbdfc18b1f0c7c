"""The text of the files that leakbench parses, within limits, so that a faulty one is no hang."""

import io
import json
import re
from itertools import accumulate
from pathlib import Path
from typing import Any

import tomli

from leakbench.units import format_bytes

# Brackets within brackets, or parts of a dotted key. TOML's parser recurses on the first, and
# takes memory as the square of the second.
MAX_NESTING = 32

# A closing quote may be missing, so that no text is scanned twice.
_TEXT_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"*'
    r"|'''(?:[^']++|'(?!''))*+'*"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'[^'\n]*+'?|#[^\n]*+",
    re.DOTALL,
)
_LONG_KEY = re.compile(rf"(?:\.[\w \t-]*+){{{MAX_NESTING}}}")
_DEPTH = {"[": 1, "{": 1, "]": -1, "}": -1}
_NO_JSON_MARK = bytes(set(range(256)) - set(b'"[]{}'))
_USUAL_BYTES = 2**15


def read_limited(path: Path, most: int) -> bytes:
    """Raises OSError, or ValueError for a file of over `most` bytes."""
    with path.open("rb") as stream:
        data = stream.read(_USUAL_BYTES)  # room for all that is asked for is made first
        data += stream.read(most + 1) if len(data) == _USUAL_BYTES else b""
    if len(data) > most:
        raise ValueError(f"it is over {format_bytes(most)}")
    return data


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a BOM, and with any line ends. Raises UnicodeError.

    Pass errors="replace" where only ASCII matters, so that a Latin-1 comment does no harm.
    """
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors).read()


def check_nesting(text: str) -> None:
    """For TOML or JSON. Raises ValueError."""
    bare = _TEXT_OR_COMMENT.sub("", text)
    depths = accumulate(map(_DEPTH.__getitem__, re.sub(r"[^][{}]+", "", bare)))
    if any(map(MAX_NESTING.__lt__, depths)) or _LONG_KEY.search(bare):
        raise ValueError(f"it is nested over {MAX_NESTING} deep")


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError."""
    check_nesting(text)
    return tomli.loads(text)


def read_json(path: Path, most: int) -> str:
    """The text of a JSON file that is safe to parse. Raises OSError or ValueError."""
    text = decode(read_limited(path, most))
    marks = re.sub(rb"\\.", b"", text.encode()).translate(None, _NO_JSON_MARK)
    check_nesting(marks.replace(b'""', b"").decode())  # which nest alike, and are far fewer
    return text
