"""A request's packages as of its day, with those that have no wheel built from their source."""

import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache as remembered
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from leakbench.catalog.lock import Build, Request
from leakbench.environments.builds import python_info
from leakbench.environments.builds.source import archives
from leakbench.environments.builds.source.archives import FirstBuild
from leakbench.environments.cache import DamagedDownload
from leakbench.environments.indexes.releases import Release, list_releases
from leakbench.environments.indexes.solver import Found, Solver, exact_versions
from leakbench.environments.indexes.uv_messages import NotBuilt
from leakbench.errors import BuildError, Unanswered, Unresolvable


@dataclass(frozen=True)
class Resolution:
    found: list[Found]
    built: dict[str, FirstBuild]  # those of them that come from source
    substitutions: list[str]


class _Release(NamedTuple):
    name: str
    version: Version


@contextmanager
def resolved(
    request: Request,
    solver: Solver,
    to_build: Release | None = None,
    insist: Callable[[str], bool] = lambda _: False,
) -> Iterator[Resolution]:
    """The builds are held for the block. `to_build` is built, whatever wheels it has.

    A release that has wheels for other Pythons seldom builds on this one, so it is built only if
    `insist` says so of its name. Raises Unresolvable if another day might do, else BuildError.
    """
    with ExitStack() as stack:
        stand_ins = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="leakbench-")))
        search = _Search(request, replace(solver, wheels=[stand_ins]), stand_ins, insist, stack)
        if to_build:
            search.give(to_build)
        yield search.run()


class _Search:
    """Asked for wheels alone, uv would silently go back to any older release that has one."""

    def __init__(
        self,
        request: Request,
        solver: Solver,
        stand_ins: Path,
        insist: Callable[[str], bool],
        stack: ExitStack,
    ) -> None:
        self._request, self._solver, self._folder = request, solver, stand_ins
        self._insist, self._stack = insist, stack
        self._stand_ins: dict[_Release, Path] = {}
        self._built: dict[_Release, FirstBuild] = {}
        self._releases = remembered(list_releases)

    def give(self, release: Release) -> None:
        built = self._from_source(release, self._request.build)
        self._hold(f"{built.source.name} @ {built.wheel.as_uri()}")

    def run(self) -> Resolution:
        while True:
            found = self._with_sources()
            if not (lacking := self._lacking(found)):
                return self._resolution(found, [])
            python = python_info.describe(self._solver.python).minor
            # Its wheel came after the day, and is the same release.
            late = [one for one in lacking if python in self._listed(one).pythons]
            if late := [one for one in late if _exact(one) not in self._solver.held]:
                for one in late:
                    self._hold(_exact(one))
                    self._drop_stand_in(one)
                continue
            wanted = [
                one for one in lacking if self._insist(one.name) or self._listed(one).source_only
            ]
            if unfit := [one for one in lacking if one not in wanted]:
                # Before any build, so that none is made or blamed for a day that cannot work.
                found = self._without_sources(wanted, unfit)
                if not (wanted := self._lacking(found)):
                    return self._resolution(found, unfit)
            for one in wanted:
                self._build(one, python)

    def _with_sources(self) -> list[Found]:
        while True:
            try:
                return replace(self._solver, sources=True).solve(self._request)
            except NotBuilt as error:
                if not error.version:  # its build requirements are of the day too
                    raise Unresolvable(str(error)) from error
                release = _Release(error.package, Version(error.version))
                if release in self._stand_ins or release in self._built:
                    raise
                self._add_stand_in(release)

    def _without_sources(self, wanted: list[_Release], unfit: list[_Release]) -> list[Found]:
        for one in wanted:
            self._add_stand_in(one)
        for one in unfit:
            self._drop_stand_in(one)
        return self._solver.solve(self._request)

    def _lacking(self, found: list[Found]) -> list[_Release]:
        kinds = {_release(one): one.kind for one in found if one.kind != "address"}
        lacking = [one for one, kind in kinds.items() if kind == "source" or one in self._stand_ins]
        if unused := [one for one in lacking if one in self._built]:
            raise BuildError(f"the wheel that {_exact(unused[0])} builds is not of that release.")
        return lacking

    def _build(self, release: _Release, python: str) -> None:
        try:
            built = self._from_source(self._listed(release), Build())
        except (Unanswered, DamagedDownload):
            raise
        except BuildError as error:
            raise BuildError(self._unbuilt(release, python, error)) from error
        self._drop_stand_in(release)
        self._solver = replace(self._solver, wheels=[*self._solver.wheels, built.wheel.parent])

    def _from_source(self, release: Release, settings: Build) -> FirstBuild:
        solver = self._solver
        made = archives.first_build(
            release, settings, solver.python, solver.cache, solver.progress, solver.portable
        )
        built = self._stack.enter_context(made)
        self._built[_Release(built.source.name, Version(built.source.version))] = built
        return built

    def _unbuilt(self, release: _Release, python: str, error: BuildError) -> str:
        name, day = release.name, self._request.as_of
        problem = f"has no wheel for Python {python} and does not build: {error}"
        if name in exact_versions(self._request):
            return f"{name} {release.version} {problem}"
        usable = [Version(one.version) for one in self._releases(name) if python in one.pythons]
        nearest = min((one for one in usable if one > release.version), default=None)
        nearest = nearest or max(usable, default=None)
        return (
            f"{name} {release.version}, a dependency{f' as of {day}' * bool(day)}, {problem}\n"
            f"Choose another version of it with --with {name}=={nearest or 'VERSION'},"
            " or another day with --as-of."
        )

    def _resolution(self, found: list[Found], unfit: list[_Release]) -> Resolution:
        chosen = {_release(one): one for one in found if one.version}
        built = {one.name: made for one, made in self._built.items() if one in chosen}
        versions = {one.name: one.version for one in found}
        words = [text for made in built.values() for text in made.substitutions]
        words += [
            f"{name} {version} has no wheel for this Python, so "
            + (f"{versions[name]} is used" if name in versions else "what needs it is older")
            for name, version in unfit
        ]
        return Resolution([self._dated(one, built) for one in found], built, words)

    def _dated(self, found: Found, built: Mapping[str, FirstBuild]) -> Found:
        if found.name not in built or found.kind == "address":
            return found
        return replace(found, uploaded=self._listed(_release(found)).date)

    def _listed(self, release: _Release) -> Release:
        name, version = release
        same = (one for one in self._releases(name) if Version(one.version) == version)
        return next(same, Release(name, str(version), None))

    def _hold(self, constraint: str) -> None:
        self._solver = replace(self._solver, held=[*self._solver.held, constraint])

    def _add_stand_in(self, release: _Release) -> None:
        """An empty wheel lets uv go on, and tell whether this version is the one to build."""
        stem = f"{release.name.replace('-', '_')}-{release.version}"
        self._stand_ins[release] = path = self._folder / f"{stem}-py3-none-any.whl"
        metadata = f"Metadata-Version: 2.1\nName: {release.name}\nVersion: {release.version}\n"
        with zipfile.ZipFile(path, "w") as wheel:
            wheel.writestr(f"{stem}.dist-info/METADATA", metadata)

    def _drop_stand_in(self, release: _Release) -> None:
        if path := self._stand_ins.pop(release, None):
            path.unlink()


def _release(found: Found) -> _Release:
    return _Release(found.name, Version(found.version))


def _exact(release: _Release) -> str:
    return f"{release.name}=={release.version}"
