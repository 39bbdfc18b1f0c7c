"""pip's requirements files."""

import getopt
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement

from leakbench.errors import LeakbenchError
from leakbench.tasks.audit import origins, workspaces
from leakbench.tasks.audit.document import Document
from leakbench.tasks.audit.inventory import (
    MAX_LINE,
    NAME,
    NOT_COMPARABLE,
    NOT_READABLE,
    Entry,
    Inventory,
    entry_of,
)
from leakbench.tasks.audit.ranges import Range

MAX_DEPTH = 50

_COMMENT = re.compile(r"(^|\s)#.*")
_OPTIONS_START = re.compile(r"(^|\s+)(?=--?[A-Za-z])")
_SHORT_OPTIONS = "r:c:e:i:f:C:"
_LONG_OPTIONS = """requirement= constraint= editable= index-url= pypi-url= extra-index-url= no-index
    find-links= trusted-host= pre all-releases= only-final= prefer-binary no-binary= only-binary=
    require-hashes no-require-hashes use-feature= hash= config-settings= global-option=
    install-option="""
_VARIABLE = re.compile(r"\$\{?\w|\$$|(?<!`)`(?!`)")
_VARIABLE_VERSION = re.compile(rf"({NAME.pattern})\s*(\[[^\]]*\])?\s*[=<>~!@]")
# `pip freeze` names such a package only in the comment above its line.
_EDITABLE = re.compile(r"^(# Editable .*\(([\w.-]+)==.*\n(?:#.*\n)*-e .*)", re.M)


def matches(document: Document) -> bool:
    return document.syntax == "lines"


def read(document: Document, inventory: Inventory) -> None:
    pip = Requirements(inventory, document)
    pip.file(document.text)
    pip.finish()


def add_requirement(
    inventory: Inventory, line: str, source: str, within: Path, group: str = ""
) -> None:
    """A path in it starts at the folder `within`."""
    line = re.sub(r"^(-e|--editable)\s+", "", line.strip())  # PDM's groups have these too
    like = Entry("", "", source, group=group)
    if len(line) >= MAX_LINE:
        return inventory.refuse(source, line, NOT_READABLE)
    if origins.is_location(line):
        location, _, marker = line.partition("; " if "://" in line else ";")
        like = replace(like, marker=marker.strip())
        return origins.add_location(inventory, "", location.strip(), within, like)
    try:
        requirement = Requirement(line)
    except (InvalidRequirement, RecursionError):
        if _VARIABLE.search(line):
            return add_with_variable(inventory, line, source)
        return inventory.refuse(source, line, NOT_READABLE)
    name, marker = requirement.name, str(requirement.marker or "")
    if requirement.url:
        location = requirement.url
        return origins.add_location(inventory, name, location, within, replace(like, marker=marker))
    try:
        allowed = Range.parse(str(requirement.specifier))
    except ValueError:
        return inventory.lacks_version(source, name, NOT_COMPARABLE, line)
    inventory.entries.append(entry_of(name, allowed, source, marker, group))


def add_with_variable(inventory: Inventory, line: str, source: str) -> None:
    """A variable is not filled in from this machine, which may not be the one that installs."""
    if named := _VARIABLE_VERSION.match(line):
        inventory.lacks_version(source, named[1], "takes its version from a variable", line)
    else:
        inventory.hides(source, line, "takes its packages from a variable")


class Requirements:
    """The lines of one `pip install`, and of the files that they name. Call `finish` last."""

    def __init__(self, inventory: Inventory, document: Document) -> None:
        self._inventory = inventory
        self._document = document
        self._within = [document.path]  # the file being read, after those that led to it
        self._seen: set[tuple[str, bool]] = set()
        self._constraints = Inventory("")

    def file(self, text: str, constraints: bool = False) -> None:
        for number, line in _logical_lines(_EDITABLE.sub(r"\1#egg=\2", text)):
            self.line(line, f"{self._within[-1]}:{number}", constraints)

    def finish(self) -> None:
        """A constraint gives its version to a requirement that has none."""
        inventory, constraints = self._inventory, self._constraints
        inventory.narrow(constraints.entries)
        inventory.limits += constraints.entries
        inventory.unchecked += constraints.unchecked
        inventory.projects += constraints.projects

    def line(self, line: str, source: str, constraints: bool = False) -> None:
        self._document.reader.count(source)
        line = _COMMENT.sub("", line).strip()
        into = self._constraints if constraints else self._inventory
        start = _OPTIONS_START.search(line)
        requirement = line[: start.start()] if start else line
        try:
            options = _options(line[len(requirement) :])
        except (ValueError, getopt.GetoptError):
            return into.refuse(source, line, NOT_READABLE)
        for option, value in [("", requirement), *options]:
            if option in ("-r", "--requirement", "-c", "--constraint"):
                self.include(value, source, option in ("-c", "--constraint"))
            elif option in ("-e", "--editable"):
                plain = NAME.fullmatch(value.partition("[")[0])  # a folder, and not a package
                self._add(into, f"./{value}" if plain else value, source)
            elif not option and value:
                self._add(into, value, source)

    def _add(self, into: Inventory, requirement: str, source: str) -> None:
        own = Inventory(source)
        add_requirement(own, requirement, source, self._document.path.parent)
        own.projects = [
            replace(one, folder=self._from_top(one.folder), extras="[" in requirement)
            for one in own.projects
        ]
        into.extend(own)

    def _from_top(self, folder: Path) -> Path:
        """pip starts a path where it runs, which for requirements/dev.txt is a folder up."""
        here = self._document.path.parent
        if not folder.is_relative_to(here) or workspaces.is_project(folder):
            return folder
        above = here / ".." / folder.relative_to(here)
        return above if workspaces.is_project(above) else folder

    def include(self, target: str, source: str, constraints: bool = False) -> None:
        text = f"{'-c' if constraints else '-r'} {target}"
        if target.startswith("file:"):
            target = unquote(re.sub(r"^file:(//(localhost)?)?", "", target))
        if "://" in target:
            return self._inventory.hides(source, text, "is an address, and audit uses no network")
        if _VARIABLE.search(target):
            return self._inventory.hides(source, text, "takes its file's name from a variable")
        path = self._within[-1].parent / target
        if not os.path.isfile(path):
            return self._inventory.refuse(source, text, "names no file that exists")
        real = os.path.realpath(path)
        if real in map(os.path.realpath, self._within):
            chain = " -> ".join(map(str, (*self._within, path)))
            raise LeakbenchError(f"{source}: the includes form a loop ({chain}); remove one.")
        if len(self._within) > MAX_DEPTH:
            raise LeakbenchError(f"{source}: includes are nested over {MAX_DEPTH} deep.")
        if (real, constraints) in self._seen:
            return
        self._seen.add((real, constraints))
        try:
            content = self._document.reader.read(path)
        except OSError as error:
            return self._inventory.refuse(source, text, f"cannot be read: {error.strerror}")
        self._within.append(path)
        self.file(content, constraints)
        self._within.pop()


def _options(text: str) -> list[tuple[str, str]]:
    """As pip reads them, shortened or several on a line. Raises ValueError or GetoptError."""
    if editable := re.fullmatch(r"(?:-e|--editable)\s+([^\"'].*?)(\s+--?[A-Za-z].*)?", text):
        return [("-e", editable[1]), *_options(editable[2] or "")]  # it may have spaces, unquoted
    # shlex is slow, and most of a file with hashes is hashes.
    text = re.sub(r"\s--hash[= ]\w+:\w+", "", text)
    words = shlex.split(re.sub(r"\\(?! )", "/", text)) if text.strip() else []
    options, rest = getopt.gnu_getopt(words, _SHORT_OPTIONS, _LONG_OPTIONS.split())
    if rest:
        raise ValueError("a word belongs to no option")
    return options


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
