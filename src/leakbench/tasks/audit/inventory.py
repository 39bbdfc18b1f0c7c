"""The versions to audit, wherever they were read from."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from msgspec import Struct
from packaging.utils import canonicalize_name
from packaging.version import Version

from leakbench.catalog.families import PYTHON, is_version
from leakbench.tasks.audit.ranges import Range

NAME = re.compile(r"\w[\w.-]*", re.ASCII)
MAX_LINE = 2000  # the parsers of ranges and markers recurse

NOT_PINNED = "is not pinned to one version with =="
NOT_A_RELEASE = "comes from a repository, a folder or an address, not a release"
NOT_READABLE = "is not readable"
NOT_COMPARABLE = "is not a version that can be compared"

# Each range is held against every other of its package, and their alternatives multiply.
_MOST_COMBINED = 64

# Only a note goes with a clean answer.
Kind = Literal["bad-input", "no-answer", "note"]


class Unchecked(Struct, frozen=True):
    """Something about which the audit says nothing. The fields are keys of `--json`."""

    source: str
    text: str
    reason: str
    kind: Kind


@dataclass(frozen=True)
class Unread:
    """What gave no version. A note becomes no answer if its `package` has a leak's case."""

    source: str
    text: str
    reason: str
    kind: Kind = "note"
    package: str = ""


@dataclass(frozen=True)
class Project:
    """A local folder that is installed, and whose own dependencies are still to be read."""

    folder: Path
    source: str
    text: str
    name: str  # as far as it is known without a look inside
    group: str = ""
    extras: bool = True
    member: bool = False  # of a workspace, whose dependency groups are installed too
    declared: bool = False  # by a manifest, beside which it must then be


@dataclass(frozen=True)
class Entry:
    """One version of a package, or with `allowed` a range of them."""

    name: str
    version: str  # as written; or the range in pip's notation, which is empty for any version
    source: str
    marker: str = ""
    allowed: Range | None = None
    group: str = ""  # an extra or the like, which is not always installed
    built_for: Version | None = None  # the Python that a conda build names

    @property
    def public(self) -> Version:
        """Without a local part: 2.4.0+cpu is built from the source of 2.4.0."""
        return Version(Version(self.version).public)

    def samples(self, landmarks: Iterable[Version]) -> list[Version]:
        return self.allowed.samples(landmarks) if self.allowed else [self.public]

    def unchecked(self, reason: str, kind: Kind = "no-answer") -> Unchecked:
        text = f"{self.name}{'' if self.allowed else '=='}{self.version}"
        return Unchecked(self.source, text, reason, kind)


def entry_of(name: str, allowed: Range, source: str, marker: str = "", group: str = "") -> Entry:
    """A range that names its one version, such as >=1,==1.9.0, is that version."""
    name = canonicalize_name(name)
    first, *others = allowed.alternatives
    exact = {i.version for i in first if i.operator in ("==", "===") and "*" not in i.version}
    if len(exact) == 1 and not others:
        return Entry(name, exact.pop(), source, marker, group=group)
    return Entry(name, str(allowed), source, marker, allowed, group)


@dataclass
class Inventory:
    source: str
    entries: list[Entry] = field(default_factory=list)
    unchecked: list[Unread] = field(default_factory=list)
    # The interpreter, where the input speaks of it other than as a package.
    interpreters: list[Entry] = field(default_factory=list)
    # What is listed as unchecked only if it has a case, such as conda's jpeg 9e.
    aside: list[Unread] = field(default_factory=list)
    # Constraints. They hold for a dependency of a dependency too.
    limits: list[Entry] = field(default_factory=list)
    projects: list[Project] = field(default_factory=list)
    marker: str = ""  # what the input says of every machine that it is for

    @property
    def python_entries(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.name == PYTHON] or self.interpreters

    def add(self, name: object, version: object, source: str, marker: str = "") -> None:
        if not isinstance(name, str) or not name:
            self.refuse(source, str(version or ""), "has no name")
        elif not NAME.fullmatch(name):
            self.refuse(source, name, NOT_READABLE)
        elif not isinstance(version, str):
            self.refuse(source, name, "has no version")
        elif is_version(version):
            self.entries.append(Entry(canonicalize_name(name), str(version), source, marker))
        elif version[:1].isdigit():  # from before versions had rules, such as 2013d
            self.lacks_version(source, name, NOT_COMPARABLE, f"{name}=={version}")
        else:
            self.refuse(source, f"{name}=={version}", NOT_READABLE)

    def refuse(self, source: str, text: str, reason: str) -> None:
        """For what is faulty."""
        self.unchecked.append(Unread(source, _shown(text), reason, "bad-input"))

    def hides(self, source: str, text: str, reason: str) -> None:
        """For what is sound, but may install any package."""
        self.unchecked.append(Unread(source, _shown(text), reason, "no-answer"))

    def lacks_version(self, source: str, name: str, reason: str, text: str = "") -> None:
        """For one package, which matters only if it has a case."""
        package = canonicalize_name(name)
        self.unchecked.append(Unread(source, _shown(text or name), reason, package=package))

    def set_aside(self, source: str, name: str, reason: str, text: str = "") -> None:
        """The same, where it is not even worth a note otherwise."""
        package = canonicalize_name(name)
        self.aside.append(Unread(source, _shown(text or name), reason, package=package))

    def lacks(self, package: str) -> None:
        """For a lock that refers to a package which it does not hold."""
        self.refuse(self.source, package, "is missing, so the file is cut short; lock again")

    def extend(self, other: "Inventory", group: str = "") -> None:
        def within(own: str) -> str:
            return f"{group} {own}" if group and own else group or own

        self.entries += [replace(entry, group=within(entry.group)) for entry in other.entries]
        self.projects += [replace(one, group=within(one.group)) for one in other.projects]
        self.unchecked += other.unchecked
        self.aside += other.aside
        self.limits += other.limits

    def require_python(self, allowed: object, source: str) -> None:
        """A Range, or pip's notation. If it cannot be read, any Python is the safe reading."""
        with contextlib.suppress(ValueError):
            if isinstance(allowed, str) and allowed:
                allowed = Range.parse(allowed)
            if isinstance(allowed, Range):
                entry = entry_of(PYTHON, allowed, source)
                if not entry.allowed and entry.version.count(".") < 2:  # 3.12 is not 3.12.0
                    entry = entry_of(PYTHON, Range.parse(f"=={entry.version}.*"), source)
                self.interpreters.append(entry)

    def run_on(self, python: str, source: str) -> None:
        """X.Y.Z, or X.Y for any of its patch releases."""
        self.require_python(f"=={python}", source)

    def narrow(self, limits: Iterable[Entry] = ()) -> None:
        """Cut each range down by whatever else is always asked of its package along with it."""
        asked = defaultdict(list)
        for entry in (*self.entries, *limits):
            asked[entry.name].append(entry)
        own, narrowed = set(self.entries), []
        for entry in self.entries:
            narrowed += _narrowed(entry, asked[entry.name][:_MOST_COMBINED], own)
        self.entries = list(dict.fromkeys(narrowed))


def _narrowed(entry: Entry, others: list[Entry], own: set[Entry]) -> list[Entry]:
    if not (allowed := entry.allowed):
        return [entry]
    for other in others:
        if other.marker in ("", entry.marker) and other.group in ("", entry.group):
            if not other.allowed:
                if other.public not in allowed:  # one of the two replaces the other
                    continue
                return (
                    [] if other in own else [replace(other, marker=entry.marker, group=entry.group)]
                )
            ways = len(allowed.alternatives) * len(other.allowed.alternatives)
            if other.allowed != entry.allowed and ways <= _MOST_COMBINED:
                allowed &= other.allowed
    return [replace(entry, version=str(allowed), allowed=allowed)]


def _shown(text: str) -> str:
    shown = re.sub(r"//[^/\s]*@", "//", text[:500])  # a URL's password
    return "".join(letter if letter.isprintable() else "?" for letter in shown)[:200]
