"""Sizes and rates as people read and type them. Prefixes are decimal unless written `KiB`."""

import re

from leakbench.errors import LeakbenchError
from leakbench.text import singular

_SIZE = re.compile(r"\s*(\d+(?:\.\d*)?)\s*(?:([kmgt])(i)?)?b?\s*", re.IGNORECASE)


def parse_size(text: str) -> int:
    match = _SIZE.fullmatch(text)
    if not match or not float(match[1]):
        raise LeakbenchError(f"'{text}' is not a size; write it like 500MB, 4GB or 2GiB.")
    power = "kmgt".index(match[2].lower()) + 1 if match[2] else 0
    return int(float(match[1]) * (1024 if match[3] else 1000) ** power)


def format_number(value: float) -> str:
    if abs(value) >= 999.5:
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) >= 0.0001 else "0"


def format_bytes(value: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if abs(value) < 999.5:
            return f"{format_number(value)} {unit}"
        value /= 1000
    return f"{format_number(value)} TB"


def format_quantity(value: float, unit: str) -> str:
    if unit == "bytes":
        return format_bytes(value)
    number = format_number(value)
    return f"{number} {singular(unit) if number == '1' else unit}".strip()
