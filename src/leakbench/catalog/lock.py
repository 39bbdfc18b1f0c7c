"""A lock: names, versions and hashes of everything in an environment, and no address."""

import datetime
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from packaging.utils import canonicalize_name

from leakbench.catalog import tomlfile
from leakbench.catalog.schema import Name, Table
from leakbench.files import write_atomic

FORMAT = 1

Sha256 = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}$")]
Version = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+!-]*$")]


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


class Request(Table, frozen=True):
    """What was asked of the resolver, kept so that a neighbouring pin can ask the same."""

    conda: list[str] = []
    pypi: list[str] = []
    maven: list[str] = []  # group:artifact:version[:classifier]
    julia: list[str] = []  # Name@version
    overrides: list[str] = []
    without: list[str] = []
    as_of: datetime.date | None = None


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

    def versions(self) -> dict[str, str]:
        """Every locked package by name. A wheel hides a conda package of the same name."""
        groups = (self.conda, self.maven, self.julia, self.pypi)
        return {package.name: package.version for group in groups for package in group}

    def digest(self) -> str:
        """Changes with what gets installed, and with nothing else."""
        groups = (self.conda, self.pypi, self.maven, self.julia)
        return digest([sorted(map(_canonical, group)) for group in groups])


class CommitLock(Lock, frozen=True, kw_only=True):
    """A pin's dependencies, under a package that is built from git. Never written to a file."""

    package: str
    repo: str
    commit: str

    def versions(self) -> dict[str, str]:
        return super().versions() | {self.package: self.version}

    def digest(self) -> str:
        return digest([super().digest(), self.commit])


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
        and canonicalize_name(name) != canonicalize_name(package)
    ]


def digest(value: object) -> str:
    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:16]


def _canonical(value: object) -> str:
    return msgspec.json.encode(value, order="sorted").decode()


def read_lock(path: Path) -> Lock:
    return tomlfile.load(path, Lock, FORMAT)


def write_lock(path: Path, lock: Lock) -> None:
    """One package a line, so that a diff of two locks reads as a list of what moved."""
    lines = []
    for key, value in msgspec.to_builtins(lock, builtin_types=[datetime.date]).items():
        if isinstance(value, list):
            lines += [f"{key} = [", *(f"  {inline(item)}," for item in value), "]"]
        elif isinstance(value, dict):
            lines += ["", f"[{key}]", *(f"{k} = {inline(v)}" for k, v in value.items())]
        else:
            lines.append(f"{key} = {inline(value)}")
    write_atomic(path, "\n".join([*lines, ""]).encode())


def inline(value: Any) -> str:
    """As TOML on one line."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {inline(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, datetime.date):
        return value.isoformat()
    return json.dumps(value, ensure_ascii=False)
