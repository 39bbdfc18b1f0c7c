"""The versions to audit, wherever they were read from."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from msgspec import Struct
from packaging.markers import Marker
from packaging.utils import canonicalize_name
from packaging.version import Version

from leakbench.results.companions import PYTHON
from leakbench.tasks.audit.ranges import Range

NAME = re.compile(r"\w[\w.-]*", re.ASCII)
MAX_LINE = 2000  # the parsers of ranges and markers recurse

NOT_PINNED = "is not pinned to one version with =="
NOT_A_RELEASE = "comes from a repository, a folder or an address, not a release"
NOT_READABLE = "is not readable"
NOT_COMPARABLE = "is not a version that can be compared"

# What a file may be installed on when it does not say.
ANY_PYTHON = tuple(Version(f"3.{minor}") for minor in range(6, 30))
# Each range is held against every other of its package, and their alternatives multiply.
_MOST_COMBINED = 64

_SYSTEMS = [
    {"sys_platform": platform, "platform_system": system, "os_name": os, "platform_machine": cpu}
    for platform, system, os, cpus in (
        ("linux", "Linux", "posix", ("x86_64", "aarch64")),
        ("darwin", "Darwin", "posix", ("x86_64", "arm64")),
        ("win32", "Windows", "nt", ("AMD64",)),
    )
    for cpu in cpus
]


class Unchecked(Struct, frozen=True):
    """Something about which the audit says nothing. The fields are keys of `--json`."""

    source: str
    text: str
    reason: str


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

    def unchecked(self, reason: str) -> Unchecked:
        return Unchecked(
            self.source, f"{self.name}{'' if self.allowed else '=='}{self.version}", reason
        )

    def installed_on(self, pythons: tuple[Version, ...]) -> tuple[Version, ...]:
        """Those of `pythons` on which some system installs it; a file is often for another."""
        if self.built_for and self.built_for in pythons:  # a stable-ABI build names its oldest
            pythons = (self.built_for,)
        if not self.marker or re.search(r"\b(extras?|dependency_groups)\b", self.marker):
            return pythons
        try:
            marker = Marker(self.marker)
            return tuple(python for python in pythons if _holds_somewhere(marker, python))
        except (ValueError, KeyError, RecursionError):
            return pythons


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
    unchecked: list[Unchecked] = field(default_factory=list)
    # The interpreter, where the input speaks of it other than as a package.
    interpreters: list[Entry] = field(default_factory=list)
    # By package, what is listed as unchecked only if it has a case, such as conda's jpeg 9e.
    aside: dict[str, Unchecked] = field(default_factory=dict)
    damaged: list[str] = field(default_factory=list)

    @property
    def python_entries(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.name == PYTHON] or self.interpreters

    @property
    def pythons(self) -> tuple[Version, ...]:
        """The X.Y that it may be installed on."""
        versions = (v for entry in self.python_entries for v in entry.samples(ANY_PYTHON))
        series = {Version(f"{version.major}.{version.minor}") for version in versions}
        return tuple(python for python in ANY_PYTHON if python in series) or ANY_PYTHON

    def add(self, name: object, version: object, source: str, marker: str = "") -> None:
        if not isinstance(name, str) or not name:
            self.skip(source, str(version or ""), "has no name")
        elif not NAME.fullmatch(name):
            self.skip(source, name, NOT_READABLE)
        elif not isinstance(version, str):
            self.skip(source, name, "has no version")
        elif is_version(version):
            self.entries.append(Entry(canonicalize_name(name), str(version), source, marker))
        else:
            self.skip(source, f"{name}=={version}", NOT_COMPARABLE)

    def skip(self, source: str, text: str, reason: str) -> None:
        shown = re.sub(r"//[^/\s]*@", "//", text[:500])  # a URL's password
        shown = "".join(letter if letter.isprintable() else "?" for letter in shown)
        self.unchecked.append(Unchecked(source, shown[:200], reason))

    def lacks(self, package: str) -> None:
        """For a lock that refers to a package which it does not hold."""
        self.skip(self.source, "the end of the file", "is missing")
        self.damaged.append(
            f"{self.source}: is cut short, as it lacks {package[:100]}; lock again."
        )

    def extend(self, other: "Inventory", group: str = "") -> None:
        self.entries += [replace(entry, group=group or entry.group) for entry in other.entries]
        self.unchecked += other.unchecked
        self.aside |= other.aside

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


def is_version(text: str) -> bool:
    try:
        Version(text)
    except ValueError:
        return False
    return True


def _patches(python: Version) -> tuple[str, str]:
    return f"{python}.0", f"{python}.99"


def _holds_somewhere(marker: Marker, python: Version) -> bool:
    return any(
        marker.evaluate(system | {"python_version": str(python), "python_full_version": full})
        for system in _SYSTEMS
        for full in _patches(python)
    )
