"""The versions to audit, wherever they were read from."""

import re
from dataclasses import dataclass, field

from msgspec import Struct
from packaging.markers import Marker
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

# What a file may be installed on when it does not say.
ANY_PYTHON = tuple(Version(f"3.{minor}") for minor in range(6, 30))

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
    name: str
    version: str  # as written
    source: str
    marker: str = ""

    @property
    def public(self) -> Version:
        """Without a local part: 2.4.0+cpu is built from the source of 2.4.0."""
        return Version(Version(self.version).public)

    def unchecked(self, reason: str) -> Unchecked:
        return Unchecked(self.source, f"{self.name}=={self.version}", reason)

    def installed_on(self, pythons: tuple[Version, ...]) -> tuple[Version, ...]:
        """Those of `pythons` on which some system installs it; a file is often for another."""
        if not self.marker or re.search(r"\b(extras?|dependency_groups)\b", self.marker):
            return pythons
        try:
            marker = Marker(self.marker)
            return tuple(python for python in pythons if _holds_somewhere(marker, python))
        except (ValueError, KeyError, RecursionError):
            return pythons


@dataclass
class Inventory:
    source: str
    entries: list[Entry] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    pythons: tuple[Version, ...] = ANY_PYTHON

    def add(self, name: object, version: object, source: str, marker: str = "") -> None:
        if not isinstance(name, str) or not name:
            self.skip(source, str(version or ""), "has no name")
        elif not isinstance(version, str):
            self.skip(source, name, "has no version")
        else:
            try:
                Version(version)
            except (InvalidVersion, ValueError):
                self.skip(source, f"{name}=={version}", "is not a version that can be compared")
            else:
                self.entries.append(Entry(canonicalize_name(name), version, source, marker))

    def skip(self, source: str, text: str, reason: str) -> None:
        shown = re.sub(r"//[^/\s]*@", "//", text[:500])  # a URL's password
        shown = "".join(letter if letter.isprintable() else "?" for letter in shown)
        self.unchecked.append(Unchecked(source, shown[:200], reason))

    def require_python(self, specifiers: object) -> None:
        try:
            allowed = SpecifierSet(specifiers if isinstance(specifiers, str) else "")
        except InvalidSpecifier:
            return  # Poetry's ^3.9: any Python is the safe reading
        named = {Version(f"3.{minor}") for minor in re.findall(r"==\s*3\.(\d+)", str(allowed))}
        self.pythons = (
            tuple(p for p in ANY_PYTHON if p in named or any(allowed.filter(_patches(p))))
            or ANY_PYTHON
        )


def _patches(python: Version) -> tuple[str, str]:
    return f"{python}.0", f"{python}.99"


def _holds_somewhere(marker: Marker, python: Version) -> bool:
    return any(
        marker.evaluate(system | {"python_version": str(python), "python_full_version": full})
        for system in _SYSTEMS
        for full in _patches(python)
    )
