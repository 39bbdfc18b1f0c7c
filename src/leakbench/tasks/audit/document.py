"""An input's text, and its data if it is JSON, TOML or YAML. The content tells which."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from leakbench.errors import LeakbenchError
from leakbench.inputs import MAX_NESTING, check_nesting, parse_toml
from leakbench.tasks.audit.inventory import Inventory
from leakbench.tasks.audit.text import Reader

Syntax = Literal["JSON", "TOML", "YAML", "Dockerfile", "lines"]

# What the tools print around a listing, and the fence of one that was pasted from Markdown.
_CHATTER = re.compile(
    r"^[ \t]*(\[notice\]|WARNING: |DEPRECATION: |You should consider upgrading|```\w*\s*?$).*", re.M
)
# For what is not valid TOML. In this order: a Dockerfile can hold any of the others.
_SIGNS: dict[Syntax, str] = {
    "JSON": r'\A\s*(\{|\[\s*([{"\]]|\Z))',
    "Dockerfile": r"^[ \t]*(?i:FROM( +--\S+)* +[\w$]\S*( +AS +\S+)?[ \t]*$)|^RUN +[^\d\s]",
    "TOML": r"^[ \t]*(\[\[?(package|project|tool|metadata|dependenc|workspace|source|build-system)"
    r"""|(lock-version|requires-python) ?= ?["'])""",
    "YAML": r"^[ \t]*(dependencies|channels|packages?|environments|metadata) ?:(\s|$)",
}
_ENDINGS: dict[str, Syntax] = {".toml": "TOML", ".yml": "YAML", ".yaml": "YAML", ".json": "JSON"}
_MOST_LOCATED = 20  # each is a search of the whole file


class Located(str):
    """A string of a YAML file."""

    line: int


@dataclass(frozen=True)
class Document:
    path: Path
    text: str
    reader: Reader  # for the files that it names

    @classmethod
    def read(cls, path: Path, reader: Reader | None = None) -> "Document":
        reader = reader or Reader()
        return cls(path, _CHATTER.sub("", reader.read(path)), reader)

    @cached_property
    def syntax(self) -> Syntax:
        # conda's numpy=2.4 is valid TOML too.
        if any(isinstance(value, str | list | dict) for value in self._valid_toml.values()):
            return "TOML"
        signs = (name for name, sign in _SIGNS.items() if re.search(sign, self.text, re.M))
        return next(signs, None) or _ENDINGS.get(self.path.suffix, "lines")

    @cached_property
    def data(self) -> object:
        """None for plain lines."""
        if self.syntax == "TOML" and self._valid_toml:
            return self._valid_toml
        parse = {"JSON": _json, "TOML": parse_toml, "YAML": _yaml}.get(self.syntax)
        try:
            return parse(self.text) if parse else None
        except ValueError as error:
            raise LeakbenchError(
                f"{self.path}: is not valid {self.syntax} ({error}); mend it, or write it again."
            ) from error

    @cached_property
    def _valid_toml(self) -> dict[str, Any]:
        with contextlib.suppress(ValueError):
            return parse_toml(self.text)
        return {}

    @property
    def table(self) -> dict[str, Any]:
        return table_at(self.data)

    @cached_property
    def lines(self) -> list[tuple[str, str]]:
        """Each line that is not blank, after its source."""
        numbered = enumerate(map(str.strip, self.text.split("\n")), 1)
        return [(f"{self.path}:{number}", line) for number, line in numbered if line]

    def source(self, value: object = None) -> str:
        return f"{self.path}:{value.line}" if isinstance(value, Located) else str(self.path)

    def find(self, text: str) -> str:
        """The source of the first line with `text`, or else its first word, as a whole."""
        for words in (text, *re.findall(r"[\w.-]+", text)[:1]):
            found = re.search(rf"""(?<![^\s"'{{,]){re.escape(words)}(?![^\s"'=,\]}}])""", self.text)
            if words and found:
                return f"{self.path}:" + str(self.text.count("\n", 0, found.start()) + 1)
        return str(self.path)

    def locate_faults(self, inventory: Inventory) -> None:
        """The parsers of TOML and JSON keep no line numbers."""
        faults = (i for i, one in enumerate(inventory.unchecked) if one.kind == "bad-input")
        for index in islice(faults, _MOST_LOCATED):
            if (one := inventory.unchecked[index]).source == self.source():
                inventory.unchecked[index] = replace(one, source=self.find(one.text))

    def section(self, *keys: str) -> dict[str, Any]:
        """The table under `keys`, or an empty one. Anything else there is refused."""
        table = self.table
        for key in keys:
            if not isinstance(table := table.get(key, {}), dict):
                raise LeakbenchError(f"{self.find(key)}: '{key}' is not a table; mend it.")
        return table

    def tables(self, key: str) -> Iterator[dict[str, Any]]:
        items = self.table.get(key) or []
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise LeakbenchError(f"{self.path}: '{key}' is not a list of packages; lock again.")
        yield from items


def table_at(data: object, *keys: str) -> dict[str, Any]:
    """The table under `keys`, or an empty one."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _json(text: str) -> object:
    check_nesting(text)
    return json.loads(text)


def _yaml(text: str) -> object:
    import yaml

    # The base loader leaves every value a string, so that version 1.10 does not become 1.1.
    base: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

    def located(_: object, node: yaml.ScalarNode) -> Located:
        value = Located(node.value)
        value.line = node.start_mark.line + 1
        return value

    try:
        depth = 0
        for event in yaml.parse(text, base):  # the loader recurses in C, where that is a crash
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise ValueError(f"it is nested over {MAX_NESTING} deep")
        return yaml.load(text, type("Loader", (base,), {"construct_scalar": located}))
    except yaml.MarkedYAMLError as error:
        where = f", at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"{error.problem}{where}") from error
    except yaml.YAMLError as error:
        raise ValueError(str(error).partition("\n")[0]) from error
