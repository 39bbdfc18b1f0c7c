"""From sources to a wheel, with the tools of their day or with those that a lock names."""

import datetime
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec.structs import replace
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from leakbench.catalog.conda_names import name_of
from leakbench.catalog.lock import Build, Request, Tools, digest
from leakbench.environments.builds import python_info
from leakbench.environments.builds.source import toolchain
from leakbench.environments.builds.source.backend import Backend
from leakbench.environments.builds.source.build_inputs import outside_inputs
from leakbench.environments.builds.source.source_tree import Project, find_project
from leakbench.environments.builds.source.wheel_version import copy_installable
from leakbench.environments.cache import Cache, DamagedDownload
from leakbench.environments.indexes import conda, date_warnings
from leakbench.environments.indexes.configured import origins
from leakbench.environments.indexes.resolver_requests import exact_pin
from leakbench.environments.indexes.solver import Found, Solver
from leakbench.errors import BuildError, Unanswered, Unresolvable
from leakbench.masking import throughout
from leakbench.progress import Progress
from leakbench.withholding import restored

_RECORD = "built.json"
_HINT = (
    "Name a missing native library or compiler with --build-conda, and a build requirement with"
    " --build-with (docs/building.md)."
)


@dataclass(frozen=True)
class Sources:
    identity: str  # an archive's hash, or a commit's with its nearest tag
    unpack: Callable[[Path], Path]  # into an empty folder; gives the top of the tree
    package: str | None
    settings: Build
    day: datetime.date | None = None
    prefer: Mapping[str, str] = field(default_factory=dict)  # versions of build requirements
    portable: bool = False  # it is for a lock, so the machine's compiler will not do


@dataclass(frozen=True)
class Built:
    wheel: Path
    tools: Tools
    substitutions: Sequence[str]  # what was not of the sources' day


@dataclass(frozen=True)
class _Way:
    """One try at a build."""

    day: datetime.date | None  # of the build requirements; None is today
    conda: Sequence[str]
    held: datetime.date | None = None  # the tools are of this day, where the sources allow
    own_compiler: bool = False

    def __str__(self) -> str:
        parts = [f"the build requirements of {self.day or 'today'}"]
        parts += ["this machine's compiler"] if self.own_compiler else self.conda
        return " and ".join(parts)


def of_its_day(
    sources: Sources, python: Path, cache: Cache, progress: Progress
) -> AbstractContextManager[Built]:
    """Held for the block, with the libraries that it loads. Raises BuildError."""

    def build(folder: Path) -> None:
        progress.say(f"building {f'{sources.package} ' if sources.package else ''}from source")
        _Builder(sources, python, folder, cache, progress).search()

    asked = [sources.settings, sources.day, sources.prefer, sources.portable, origins()]
    return _kept(_key(sources, python, asked), build, cache, progress)


def with_tools(
    sources: Sources,
    tools: Tools,
    python: Path,
    cache: Cache,
    progress: Progress,
    made: Path | None = None,
) -> AbstractContextManager[Built]:
    """The same, with just these tools. `made` is a wheel that they have built already."""

    def build(folder: Path) -> None:
        if made:
            _keep(made, tools, folder)
        else:
            progress.say(f"building {sources.package} from source")
            _Builder(sources, python, folder, cache, progress).repeat(tools)

    return _kept(_key(sources, python, [sources.settings, tools]), build, cache, progress)


def _key(sources: Sources, python: Path, how: object) -> str:
    how = [throughout(how, restored), outside_inputs(sources.settings)]
    interpreter = [str(python.resolve()), python_info.describe(python).build]
    return f"wheel-{digest([sources.identity, sources.package, interpreter, how])}"


@contextmanager
def _kept(
    key: str, build: Callable[[Path], None], cache: Cache, progress: Progress
) -> Iterator[Built]:
    with cache.built(key, build, progress) as folder:
        tools, words = msgspec.json.decode(
            (folder / _RECORD).read_bytes(), type=tuple[Tools, list[str]]
        )
        with toolchain.installed(tools, cache, progress):
            yield Built(next(folder.glob("*.whl")), tools, words)


def _keep(wheel: Path, tools: Tools, folder: Path, substitutions: Sequence[str] = ()) -> None:
    copy_installable(wheel, folder)
    (folder / _RECORD).write_bytes(msgspec.json.encode([tools, substitutions]))


@dataclass(frozen=True)
class _Builder:
    sources: Sources
    python: Path
    folder: Path  # for the wheel
    cache: Cache
    progress: Progress

    def search(self) -> None:
        """If no way works, the error is that of the first."""
        with self._unpacked() as (project, _):
            compiled, name = bool(project.sources), self.sources.package or project.name
        first = None
        for way in self._ways(compiled, name):
            if first:
                self.progress.say(f"the build failed; trying with {way}")
            try:
                return self._try(way)
            except (DamagedDownload, Unanswered):
                raise
            except BuildError as error:
                first = first or error
        raise BuildError(f"{first}\n{_HINT}" if compiled else str(first))

    def repeat(self, tools: Tools) -> None:
        with self._unpacked() as (project, scratch), self._backend(project, tools, scratch) as one:
            one.install(tools.requires)
            one.prepare()
            _keep(one.build(), tools, self.folder)

    def _ways(self, compiled: bool, name: str | None) -> Iterator[_Way]:
        day, settings = self.sources.day, self.sources.settings
        named, held = settings.conda, settings.as_of
        yield _Way(day, named, held)
        if compiled and name and not named:
            with suppress(Unresolvable):
                named = conda.libraries_of(name, held or day, self.cache, self.progress)
            if named:
                yield _Way(day, named, held)
        if day and held and held < day:
            yield _Way(day, named)
        # The Python may be newer than the sources, and than the setuptools of their day.
        if day and (later := day + datetime.timedelta(days=365)) < datetime.date.today():
            yield _Way(later, named)
        if day:
            yield _Way(None, named)
        if compiled and not (self.sources.portable or settings.conda) and shutil.which("cc"):
            yield _Way(None, [], own_compiler=True)

    def _try(self, way: _Way) -> None:
        with self._unpacked() as (project, scratch):
            tools, late = Tools(), list[str]()
            if not way.own_compiler:
                day = way.held or self.sources.day or datetime.date.today()
                given = {name_of(spec) for spec in way.conda}
                specs = [*way.conda, *(one for one in project.programs() if one not in given)]
                compiled = bool(project.sources)
                tools, late = toolchain.choose(specs, day, compiled, self.cache, self.progress)
            with self._backend(project, tools, scratch) as backend:
                wanted = project.requirements()
                found = self._resolved(wanted, way, self.sources.prefer)
                backend.install(wheels := [one.locked() for one in found])
                backend.prepare()
                if more := [text for text in backend.more_requirements() if text not in wanted]:
                    prefer = {**self.sources.prefer, **_versions(found)}
                    found = self._resolved([*wanted, *more], way, prefer)
                    backend.install(wheels := [one.locked() for one in found])
                words = self._substitutions(project, way, found, late)
                _keep(backend.build(), replace(tools, requires=wheels), self.folder, words)

    def _substitutions(
        self, project: Project, way: _Way, found: Sequence[Found], late: Sequence[str]
    ) -> list[str]:
        settings, name = self.sources.settings, self.sources.package or project.name or "it"
        asked = {pin[0] for pin in map(exact_pin, settings.requires) if pin}
        day = max(filter(None, [self.sources.day, settings.as_of]), default=None)
        words = date_warnings.of_build([one for one in found if one.name not in asked], name, day)
        if late:
            words.append(f"{name} was built with {', '.join(late)} as of {datetime.date.today()}")
        return words + [f"{name} was built with this machine's compiler"] * way.own_compiler

    def _solver(self, prefer: Mapping[str, str], oldest: bool = False) -> Solver:
        return Solver(self.python, self.cache, self.progress, prefer=prefer, oldest=oldest)

    def _resolved(self, wanted: Sequence[str], way: _Way, prefer: Mapping[str, str]) -> list[Found]:
        _parsed(wanted)
        try:
            return self._dated(wanted, way, prefer)
        except Unresolvable as error:
            with suppress(Unresolvable):
                if (raised := self._raised(wanted)) != list(wanted):
                    return self._dated(raised, way, prefer)
            reason = str(error).partition("\n")[2] or error
            raise BuildError(f"its build requirements do not resolve:\n{reason}") from error

    def _raised(self, wanted: Sequence[str]) -> list[str]:
        """Projects pin the oldest NumPy that they support, which may be older than this Python.

        Such a pin becomes the first later version that has a wheel.
        """
        pins = {}
        for text, one in zip(wanted, _parsed(wanted), strict=True):
            if pin := exact_pin(text):
                one.specifier = SpecifierSet(f">={pin[1]}")
                pins[text] = one
        if not pins:
            return list(wanted)
        request = Request(pypi=list(map(str, pins.values())))
        found = self._solver({}, oldest=True).solve(request)
        names = {canonicalize_name(one.name) for one in pins.values()}
        first = [one.requirement for one in found if one.name in names]
        return [*(text for text in wanted if text not in pins), *first]

    def _dated(self, wanted: Sequence[str], way: _Way, prefer: Mapping[str, str]) -> list[Found]:
        """What the settings name replaces what the project declares, and may be of any day."""
        named = self.sources.settings.requires
        overrides = [str(one) for one in _parsed(named) if one.specifier]

        def solve(
            texts: Sequence[str], day: datetime.date | None, prefer: Mapping[str, str]
        ) -> list[Found]:
            request = Request(pypi=[*texts, *named], overrides=overrides, as_of=day)
            return self._solver(prefer).solve(request)

        if not (wanted or named):
            return []
        if way.held:
            with suppress(Unresolvable):
                return solve(wanted, way.held, prefer)
            with suppress(Unresolvable):  # only what the sources insist on may move
                prefer = _versions(solve(_names(wanted), way.held, prefer))
        if way.day:
            with suppress(Unresolvable):
                return solve(wanted, way.day, prefer)
            with suppress(Unresolvable):  # what can be of that day still is
                request = Request(pypi=_names(wanted), as_of=way.day)
                prefer = _versions(self._solver(prefer).solve(request))
        return solve(wanted, None, prefer)

    @contextmanager
    def _unpacked(self) -> Iterator[tuple[Project, Path]]:
        """Anew for each try, as a failed build leaves its files behind."""
        with tempfile.TemporaryDirectory(prefix="leakbench-") as name:
            (tree := Path(name, "tree")).mkdir()
            top, subdir = self.sources.unpack(tree), self.sources.settings.subdir
            yield find_project(top, subdir, self.sources.package), Path(name)

    @contextmanager
    def _backend(self, project: Project, tools: Tools, scratch: Path) -> Iterator[Backend]:
        settings, cache, progress = self.sources.settings, self.cache, self.progress
        with toolchain.installed(tools, cache, progress) as chain:
            yield Backend(project, settings, chain, self.python, scratch, cache, progress)


def _versions(found: Sequence[Found]) -> dict[str, str]:
    return {one.name: one.version for one in found}


def _parsed(texts: Sequence[str]) -> list[Requirement]:
    try:
        return [Requirement(text) for text in texts]
    except InvalidRequirement as error:
        raise BuildError(f"a build requirement is not valid: {error}") from None


def _names(texts: Sequence[str]) -> list[str]:
    return [f"{one.name}; {one.marker}" if one.marker else one.name for one in _parsed(texts)]
