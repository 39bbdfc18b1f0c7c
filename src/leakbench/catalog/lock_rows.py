"""A lock's rows of packages, which are most of its text, read without the TOML parser.

As `write_lock` writes them they are JSON but for the keys, and that is read many times as fast.
Anything in another form is left to the parser, so the result is always the parser's own.
"""

import re
from typing import Any

import msgspec

_TEXT = r'"[A-Za-z0-9_.+!:-]*+"'  # with no space in it, unlike the punctuation around it
_VALUE = rf"(?:{_TEXT}|true|\[{_TEXT}(?:, {_TEXT})*+\])"
_KEYS = ("version", "build", "subdir", "archive", "sha256", "noarch_python", "uuid", "tree")
_ROW = rf"  \{{ name = {_TEXT}{''.join(f'(?:, {key} = {_VALUE})?+' for key in _KEYS)} \}},\n"
# From the file's start with nothing left out, so that it cannot lie in a table or in a string.
_LIST = re.compile(rf"((?:\w+ = (?:{_TEXT}|[\d-]+)\n)*+(\w+) = \[)\n((?:{_ROW})++)\]\n")
_TO_JSON = {'", "': '","', ", ": ',"', "{ ": '{"', " = ": '":'}


def take_rows(text: str) -> tuple[str, dict[str, Any]]:
    """The text with blank lines in place of the rows, and the lists that those made up."""
    rest, lists, at = "", {}, 0
    while found := _LIST.match(text, at):
        start, key, rows = found.groups()
        rest += start + "]" + "\n" * (rows.count("\n") + 2)
        for old, new in _TO_JSON.items():
            rows = rows.replace(old, new)
        lists[key], at = msgspec.json.decode(f"[{rows[:-2]}]"), found.end()
    return rest + text[at:], lists
