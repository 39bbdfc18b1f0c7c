"""pip's requirements files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from leakbench.errors import LeakbenchError
from leakbench.tasks.audit.inventory import NOT_COMPARABLE, Inventory, entry_of
from leakbench.tasks.audit.ranges import Range
from leakbench.tasks.audit.text import Reader

MAX_REQUIREMENTS = 10_000
MAX_DEPTH = 50

_COMMENT = re.compile(r"(^|\s)#.*")
_INCLUDE = re.compile(r"(-r|-c|--requirement(?=[\s=])|--constraint(?=[\s=]))[\s=]*(.+)")
_LINE_OPTIONS = re.compile(r"\s(--hash|--config-settings|--global-option|--install-option|-C)\b.*")
# These say where to look or how to install, and name no package.
_SETTING = re.compile(
    r"-[if]|--(index-url|extra-index-url|no-index|find-links|trusted-host|pre|prefer-binary"
    r"|no-binary|only-binary|require-hashes|use-feature)\b"
)


def read_requirements(path: Path, text: str, reader: Reader) -> Inventory:
    walk = _Walk(Inventory(str(path)), reader)
    walk.file(path, text, (), constraints=False)
    return walk.finish()


class _Walk:
    def __init__(self, inventory: Inventory, reader: Reader) -> None:
        self._inventory = inventory
        self._reader = reader
        self._seen: set[tuple[str, bool]] = set()
        self._count = 0
        self._constraints = Inventory("")

    def file(self, path: Path, text: str, parents: tuple[Path, ...], constraints: bool) -> None:
        for number, line in _logical_lines(text):
            source = f"{path}:{number}"
            self._count += 1
            if self._count > MAX_REQUIREMENTS:
                raise LeakbenchError(
                    f"{source}: audit reads at most {MAX_REQUIREMENTS:,} requirements;"
                    " is this a requirements file?"
                )
            if include := _INCLUDE.fullmatch(line):
                limits = include[1] in ("-c", "--constraint")
                self._include(include[2], line, source, (*parents, path), limits)
            elif not _SETTING.match(line):
                self._requirement(line, source, constraints)

    def finish(self) -> Inventory:
        """A constraint gives its version to a requirement that has none."""
        inventory = self._inventory
        inventory.narrow(self._constraints.entries)
        named = {entry.name for entry in inventory.entries}
        inventory.unchecked += [
            entry.unchecked("is only a constraint, so it may not be installed")
            for entry in self._constraints.entries
            if entry.name not in named and not entry.allowed
        ]
        return inventory

    def _include(
        self, target: str, line: str, source: str, parents: tuple[Path, ...], constraints: bool
    ) -> None:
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

    def _requirement(self, line: str, source: str, constraint: bool) -> None:
        line = _LINE_OPTIONS.sub("", line).strip()
        try:
            requirement = Requirement(line) if len(line) < 2000 else None
        except (InvalidRequirement, RecursionError):
            requirement = None
        if requirement is None or requirement.url:
            located = re.match(r"-e|--editable|[./~]|\S*[/\\]", line) or requirement
            reason = "is a path or an address, not a release" if located else "is not readable"
            self._inventory.skip(source, line, reason)
            return
        try:
            allowed = Range.parse(str(requirement.specifier))
        except ValueError:
            self._inventory.skip(source, line, NOT_COMPARABLE)
            return
        into = self._constraints if constraint else self._inventory
        into.entries.append(
            entry_of(requirement.name, allowed, source, str(requirement.marker or ""))
        )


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
