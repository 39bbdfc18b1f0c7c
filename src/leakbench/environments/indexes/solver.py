"""Which versions of Python packages a request comes to, by uv."""

import datetime
import re
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import tomli
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from leakbench.catalog.lock import Request, Wheel
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import uv_messages
from leakbench.environments.indexes.pypi import run_uv
from leakbench.environments.indexes.releases import list_releases
from leakbench.environments.indexes.resolver_requests import exact_pin, parsed
from leakbench.errors import BuildError, Unresolvable
from leakbench.progress import Progress


@dataclass(frozen=True)
class Found:
    name: str
    version: str
    # An index's wheel; a release with no wheel that fits; or a file or a repository.
    kind: Literal["wheel", "source", "address"]
    requirement: str  # which gives just this again
    sha256: Sequence[str] = ()
    uploaded: datetime.date | None = None

    def locked(self) -> Wheel:
        """Raises BuildError."""
        if self.kind != "wheel" or not self.sha256:
            raise BuildError(
                f"{self.name} cannot be locked, as no index lists its wheel with a hash."
                f" Name a release of it, as in {self.name}=={self.version}."
            )
        return Wheel(name=self.name, version=self.version, sha256=list(self.sha256))


@dataclass(frozen=True)
class Solver:
    python: Path
    cache: Cache
    progress: Progress
    portable: bool = True  # for a lock, and so for the oldest system that leakbench measures on
    prefer: Mapping[str, str] = field(default_factory=dict)  # kept where they fit
    held: Sequence[str] = ()  # constraints
    wheels: Sequence[Path] = ()  # folders with more of them
    sources: bool = False  # whether a release without a wheel may be chosen
    oldest: bool = False  # what the request names gets its oldest version

    def solve(self, request: Request) -> list[Found]:
        """Raises Unresolvable, or another BuildError.

        The request's day does not bind an exact version, nor files that their index gives no date.
        """
        undated: dict[str, list[str]] = {}
        what = f"resolving {', '.join(request.pypi)}"
        with tempfile.TemporaryDirectory(prefix="leakbench-") as name:
            folder = Path(name)
            while True:
                said: list[str] = []
                failure = None
                arguments = self._command(request, undated) + self._choice(request, undated, folder)
                try:
                    run_uv(arguments, folder, self.cache, self.progress, what, said)
                except Unresolvable as error:
                    failure = error
                if not (more := uv_messages.undated("\n".join(said)) - undated.keys()):
                    break
                undated |= {one: _not_later(one, request.as_of) for one in sorted(more)}
            if failure:
                raise failure
            # uv takes preferences from a requirements file, but only pylock.toml has each hash.
            arguments = [*self._command(request, undated), *_refresh_named(request)]
            arguments += ["--quiet", "--no-deps", "solved.txt", "-o", "pylock.toml"]
            run_uv(arguments, folder, self.cache, self.progress, what)
            packages = tomli.loads((folder / "pylock.toml").read_text()).get("packages", [])
            lines = (folder / "solved.txt").read_text().splitlines()
        return [_found(package, lines) for package in packages]

    def _choice(
        self, request: Request, undated: Mapping[str, list[str]], folder: Path
    ) -> list[str]:
        """The arguments that choose the versions, whose files it writes into `folder`."""
        files = {
            "requirements.in": request.pypi,
            "overrides.txt": request.overrides,
            "excludes.txt": request.without,
            "constraints.txt": [*self.held, *(text for one in undated.values() for text in one)],
            "solved.txt": [f"{name}=={version}" for name, version in self.prefer.items()],
        }
        for file, lines in files.items():
            (folder / file).write_text("\n".join(lines))
        arguments = ["--overrides=overrides.txt", "--excludes=excludes.txt", "--no-annotate"]
        arguments += ["--constraints=constraints.txt", "--no-header"]
        arguments += ["--resolution=lowest-direct"] * self.oldest
        # uv trusts an index's page for some minutes. What a past day held cannot change.
        arguments += _refresh_named(request) if is_past(request.as_of) else ["--refresh"]
        return [*arguments, "requirements.in", "-o", "solved.txt"]

    def _command(self, request: Request, undated: Collection[str]) -> list[str]:
        command = ["pip", "compile", f"--python={self.python}"]
        command += [f"--find-links={one.as_uri()}" for one in self.wheels]
        command += ["--python-platform=x86_64-manylinux_2_33"] * self.portable
        if not self.sources:
            command.append("--only-binary=:all:")
            command += [f"--no-binary={name}" for name in _to_build(request)]
        if not _to_build(request):
            # Else uv would fetch and compile build requirements only to read a package's metadata.
            command.append("--no-build-isolation")
        if request.as_of:
            command.append(f"--exclude-newer={request.as_of}T23:59:59Z")
            free = {*undated, *exact_versions(request), *exact_versions(Request(pypi=[*self.held]))}
            command += [f"--exclude-newer-package={name}=false" for name in sorted(free)]
        return command


def is_past(day: datetime.date | None) -> bool:
    """In the index's time zone."""
    return day is not None and day < datetime.datetime.now(datetime.UTC).date()


def exact_versions(request: Request) -> set[str]:
    """The packages whose version the request itself settles."""
    binding = {canonicalize_name(parsed(text).name): text for text in request.overrides}
    asked = [text for text in request.pypi if canonicalize_name(parsed(text).name) not in binding]
    pins = (exact_pin(text) for text in [*asked, *binding.values()] if not parsed(text).marker)
    return {pin[0] for pin in pins if pin}


def _addressed(request: Request) -> list[Requirement]:
    return [one for one in map(parsed, request.pypi) if one.url]


def _refresh_named(request: Request) -> list[str]:
    """No day binds these."""
    names = [*exact_versions(request), *(one.name for one in _addressed(request))]
    return [f"--refresh-package={name}" for name in names]


def _to_build(request: Request) -> list[str]:
    """Repositories and archives that it names by their address."""
    return [one.name for one in _addressed(request) if not re.search(r"\.whl\b", one.url or "")]


def _not_later(package: str, day: datetime.date | None) -> list[str]:
    """Constraints that hold the day as far as the package's files have dates."""
    later = (one for one in list_releases(package) if one.date and day and one.date > day)
    return [f"{package}!={one.version}" for one in later]


def _found(package: Mapping[str, Any], lines: Sequence[str]) -> Found:
    name, version = package["name"], package.get("version", "")
    if "directory" in package:
        raise BuildError(f"{name} is asked for as a folder, whose content cannot be held fixed.")
    if "vcs" in package or "archive" in package:
        # Only the requirements file has a repository's login, beside its commit.
        line = next(line for line in lines if line.startswith(f"{name} @ "))
        return Found(name, version, "address", line, _hashes([package.get("archive", {})]))
    wheels = package.get("wheels", [])
    times = [file.get("upload-time") for file in [*wheels, package.get("sdist", {})]]
    uploaded = min((time.date() for time in times if time), default=None)
    exact = f"{name}=={version}"
    return Found(name, version, "wheel" if wheels else "source", exact, _hashes(wheels), uploaded)


def _hashes(files: Sequence[Mapping[str, Any]]) -> list[str]:
    return sorted(filter(None, (file.get("hashes", {}).get("sha256") for file in files)))
