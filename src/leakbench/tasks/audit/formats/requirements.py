"""pip's requirements files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from leakbench.errors import LeakbenchError
from leakbench.tasks.audit.document import Document
from leakbench.tasks.audit.inventory import (
    MAX_LINE,
    NOT_COMPARABLE,
    NOT_READABLE,
    Inventory,
    entry_of,
)
from leakbench.tasks.audit.ranges import Range
from leakbench.tasks.audit.text import Reader

MAX_DEPTH = 50

_COMMENT = re.compile(r"(^|\s)#.*")
_INCLUDE = re.compile(r"(-r|-c|--requirement(?=[\s=])|--constraint(?=[\s=]))[\s=]*(.+)")
_LINE_OPTIONS = re.compile(r"\s(--hash|--config-settings|--global-option|--install-option|-C)\b.*")
# These say where to look or how to install, and name no package.
_SETTING = re.compile(
    r"-[if]|--(index-url|extra-index-url|no-index|find-links|trusted-host|pre|prefer-binary"
    r"|no-binary|only-binary|require-hashes|use-feature)\b"
)


def matches(document: Document) -> bool:
    return document.syntax == "lines"


def read(document: Document, inventory: Inventory) -> None:
    pip = Requirements(inventory, document.reader)
    pip.file(document.path, document.text)
    pip.finish()


def add_requirement(inventory: Inventory, line: str, source: str, group: str = "") -> None:
    try:
        requirement = Requirement(line) if len(line) < MAX_LINE else None
    except (InvalidRequirement, RecursionError):
        requirement = None
    if requirement is None or requirement.url:
        located = re.match(r"-e|--editable|[./~]|\S*[/\\]", line) or requirement
        reason = "is a path or an address, not a release" if located else NOT_READABLE
        return inventory.skip(source, line, reason)
    try:
        allowed = Range.parse(str(requirement.specifier))
    except ValueError:
        return inventory.skip(source, line, NOT_COMPARABLE)
    marker = str(requirement.marker or "")
    inventory.entries.append(entry_of(requirement.name, allowed, source, marker, group))


class Requirements:
    """The lines of one `pip install`, and of the files that they name. Call `finish` last."""

    def __init__(self, inventory: Inventory, reader: Reader) -> None:
        self._inventory = inventory
        self._reader = reader
        self._seen: set[tuple[str, bool]] = set()
        self._constraints = Inventory("")

    def file(
        self, path: Path, text: str, parents: tuple[Path, ...] = (), constraints: bool = False
    ) -> None:
        for number, line in _logical_lines(text):
            self._line(line, f"{path}:{number}", (*parents, path), constraints)

    def line(self, line: str, source: str, within: Path) -> None:
        self._line(_COMMENT.sub("", line).strip(), source, (within,), constraints=False)

    def finish(self) -> None:
        """A constraint gives its version to a requirement that has none."""
        inventory = self._inventory
        inventory.narrow(self._constraints.entries)
        named = {entry.name for entry in inventory.entries}
        inventory.unchecked += [
            entry.unchecked("is only a constraint, so it may not be installed")
            for entry in self._constraints.entries
            if entry.name not in named and not entry.allowed
        ]
        inventory.unchecked += self._constraints.unchecked

    def _line(self, line: str, source: str, parents: tuple[Path, ...], constraints: bool) -> None:
        self._reader.count(source)
        if include := _INCLUDE.fullmatch(line):
            self._include(include[2], line, source, parents, include[1] in ("-c", "--constraint"))
        elif not _SETTING.match(line):
            into = self._constraints if constraints else self._inventory
            add_requirement(into, _LINE_OPTIONS.sub("", line).strip(), source)

    def _include(
        self, target: str, line: str, source: str, parents: tuple[Path, ...], constraints: bool
    ) -> None:
        target = re.sub(r"^file:(?!//)", "", target)  # as conda's documentation writes it
        if "://" in target:
            self._inventory.skip(source, line, "is an address, and audit uses no network")
            return
        path = parents[-1].parent / target.strip("\"'").replace("\\ ", " ").replace("\\", "/")
        if not os.path.isfile(path):
            self._inventory.skip(source, line, "names no file that exists")
            return
        real = os.path.realpath(path)
        if real in map(os.path.realpath, parents):
            chain = " -> ".join(map(str, (*parents, path)))
            raise LeakbenchError(f"{source}: the includes form a loop ({chain}); remove one.")
        if len(parents) > MAX_DEPTH:
            raise LeakbenchError(f"{source}: includes are nested over {MAX_DEPTH} deep.")
        if (real, constraints) in self._seen:
            return
        self._seen.add((real, constraints))
        try:
            text = self._reader.read(path)
        except OSError as error:
            self._inventory.skip(source, line, f"cannot be read: {error.strerror}")
            return
        self.file(path, text, parents, constraints)


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments and blanks, each with the number of the line that it starts on."""
    parts: list[str] = []
    for number, raw in enumerate([*text.split("\n"), ""], 1):
        line = _COMMENT.sub("", raw).rstrip() if "#" in raw else raw.rstrip()
        if line.endswith("\\"):
            parts.append(line[:-1])
        elif line or parts:
            if joined := "".join([*parts, line]).strip():
                yield number - len(parts), joined
            parts = []
