"""A lock: names, versions and hashes of everything in an environment, and no address."""

import datetime
import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from packaging.utils import canonicalize_name

from leakbench.catalog import conda_names, tomlfile
from leakbench.catalog.families import PYTHON
from leakbench.catalog.schema import Name, Table
from leakbench.files import write_atomic
from leakbench.masking import mask, throughout

FORMAT = 1
_CANONICAL = msgspec.json.Encoder(order="sorted")

Sha256 = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}$")]
Version = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+!-]*$")]

Variable = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Subfolder = Annotated[str, msgspec.Meta(pattern=r"^(?!/)(?!(.*/)?\.\.(/|$))")]


class CondaPackage(Table, frozen=True):
    name: str
    version: str
    build: str
    subdir: str
    archive: str
    sha256: Sha256
    noarch_python: bool = False


class Wheel(Table, frozen=True):
    name: Name
    version: Version
    sha256: Annotated[list[Sha256], msgspec.Meta(min_length=1)]


class MavenArtifact(Table, frozen=True):
    name: str  # group:artifact
    version: str
    sha256: Sha256
    classifier: str = ""


class JuliaPackage(Table, frozen=True):
    name: str
    version: str
    uuid: str
    tree: str = ""  # git's hash of the release's files; a lock without it opens, but cannot build
    deps: list[str] = []  # only for a release so old that it has no Project.toml to name them


class Build(Table, frozen=True):
    """How to build from source, where the defaults do not do. docs/building.md has each key."""

    conda: list[str] = []
    requires: list[str] = []
    env: dict[Variable, str] = {}
    before: str = ""
    subdir: Subfolder = ""
    as_of: datetime.date | None = None

    @property
    def is_set(self) -> bool:
        return self != Build()

    def over(self, other: "Build") -> "Build":
        """Each setting that this one makes, and `other`'s for the rest."""
        made = {key: value for key, value in msgspec.structs.asdict(self).items() if value}
        return msgspec.structs.replace(other, **made)


class Tools(Table, frozen=True):
    """What a build from source used."""

    compilers: list[CondaPackage] = []
    libraries: list[CondaPackage] = []
    requires: list[Wheel] = []

    def versions(self) -> dict[str, str]:
        gcc = [package for package in self.compilers if package.name == "gcc"]
        groups = (self.libraries, gcc, self.requires)
        return {package.name: package.version for group in groups for package in group}


class Source(Table, frozen=True):
    """A release that is built from its source archive, and all that builds it."""

    name: Name
    version: Version
    sha256: Sha256
    env: dict[Variable, str] = {}
    before: str = ""
    requires: list[Wheel] = []
    libraries: list[CondaPackage] = []
    compilers: list[CondaPackage] = []

    @property
    def tools(self) -> Tools:
        return Tools(compilers=self.compilers, libraries=self.libraries, requires=self.requires)


class Request(Table, frozen=True):
    """What was asked of the resolver, kept so that a neighbouring pin can ask the same."""

    conda: list[str] = []
    pypi: list[str] = []
    maven: list[str] = []  # group:artifact:version[:classifier]
    julia: list[str] = []  # Name@version
    overrides: list[str] = []
    without: list[str] = []
    as_of: datetime.date | None = None
    build: Build = msgspec.field(default_factory=Build)


class Lock(Table, frozen=True, kw_only=True):
    format: int
    version: str  # of the case's package; pins sort by it
    released: datetime.date | None = None
    platform: str
    conda: list[CondaPackage] = []
    pypi: list[Wheel] = []
    maven: list[MavenArtifact] = []
    julia: list[JuliaPackage] = []
    request: Request = Request()
    sources: list[Source] = []
    substitutions: list[str] = []  # what is not of the release's day, in words

    def versions(self) -> dict[str, str]:
        """Every locked package by name. A wheel hides a conda package of the same name."""
        groups = (self.conda, self.maven, self.julia, self.pypi, self.sources)
        return {package.name: package.version for group in groups for package in group}

    @property
    def python_series(self) -> str:
        """Such as "3.12"; empty if it has no Python."""
        return ".".join(self.versions().get(PYTHON, "").split(".")[:2])

    def installs(self, package: str) -> bool:
        """Whether it has the package from a Python package index."""
        names = (one.name for group in (self.pypi, self.sources) for one in group)
        return canonicalize_name(package) in map(canonicalize_name, names)

    def version_of(self, package: str) -> str | None:
        """By PyPI's name, also if it was asked of conda under another."""
        versions = self.versions()
        asked = conda_names.provider(self.request.conda, package) or ""
        return versions.get(canonicalize_name(package), versions.get(asked))

    def digest(self) -> str:
        """Changes with what gets installed, and with nothing else."""
        groups: list[Sequence[Table]] = [self.conda, self.pypi, self.maven, self.julia]
        if self.sources:  # so that the digests of locks without them stay as they were stored
            groups.append(self.sources)
        rows = (_CANONICAL.encode_lines(group).decode().split("\n")[:-1] for group in groups)
        return digest(list(map(sorted, rows)))


class CommitLock(Lock, frozen=True, kw_only=True):
    """A pin's dependencies, under a package that is built from git. Never written to a file."""

    package: str
    repo: str
    commit: str
    build: Build

    def versions(self) -> dict[str, str]:
        return super().versions() | {self.package: self.version}

    def digest(self) -> str:
        settings = [self.build] if self.build.is_set else []
        return digest([super().digest(), self.commit, *settings])


class Moved(NamedTuple):
    name: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        return f"{self.name} {self.before or 'absent'} -> {self.after or 'absent'}"


def moved(before: Mapping[str, str], after: Mapping[str, str], package: str) -> list[Moved]:
    """Each package but `package` whose version differs between two locks' `versions()`."""
    return [
        Moved(name, before.get(name), after.get(name))
        for name in sorted({*before, *after}, key=str.lower)
        if before.get(name) != after.get(name)
        and canonicalize_name(package) not in (canonicalize_name(name), conda_names.on_pypi(name))
    ]


def digest(value: object) -> str:
    return hashlib.sha256(_CANONICAL.encode(value)).hexdigest()[:16]


def read_lock(path: Path) -> Lock:
    return tomlfile.load(path, Lock, FORMAT)


def write_lock(path: Path, lock: Lock) -> None:
    """One package a line, so that a diff of two locks reads as a list of what moved."""
    table = msgspec.to_builtins(lock, builtin_types=[datetime.date])
    request, sources = table.pop("request", {}), table.pop("sources", [])
    request = throughout(request, lambda text: mask(text) if "://" in text else text)
    lines = _lines(table)
    if asked := [f"{key} = {inline(value)}" for key, value in request.items() if value]:
        lines += ["", "[request]", *asked]
    for source in sources:
        lines += ["", "[[sources]]", *_lines(source)]
    write_atomic(path, "\n".join([*lines, ""]).encode())


def _lines(table: Mapping[str, Any]) -> list[str]:
    lines = []
    for key, value in table.items():
        if isinstance(value, list):
            lines += [f"{key} = [", *(f"  {inline(item)}," for item in value), "]"]
        else:
            lines.append(f"{key} = {inline(value)}")
    return lines


def inline(value: Any) -> str:
    """As TOML on one line."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {inline(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, datetime.date):
        return value.isoformat()
    return json.dumps(value, ensure_ascii=False)
