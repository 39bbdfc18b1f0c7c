"""The Python that `--python` and `--with` ask for."""

import datetime
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from leakbench.catalog.lock import Request, digest, read_lock, write_lock
from leakbench.environments.build import environment
from leakbench.environments.bytecode import compile_sources
from leakbench.environments.cache import Cache, DamagedDownload
from leakbench.environments.named_releases import look_up
from leakbench.environments.pypi import run_uv
from leakbench.environments.releases import source_only_release, source_wheel
from leakbench.environments.resolve import resolve
from leakbench.environments.resolver_requests import exact_pin
from leakbench.errors import BuildError, LeakbenchError
from leakbench.processes.supervised import run_tool
from leakbench.progress import SILENT, Progress

FREE_THREADED = (
    "a free-threaded Python keeps its objects where malloc cannot count them;"
    " use a build with the GIL, such as --python 3.13."
)
_OLDEST = (3, 8)
_VERSION = re.compile(r"(\d+)\.(\d+)(\.\d+)?")
_DESCRIBE = """
import json, sys
folders = [p for p in sys.path if p.endswith(("site-packages", "dist-packages"))]
with open(sys.argv[1], "w") as out:
    json.dump([sys.version_info[:2], folders], out)
"""


@dataclass(frozen=True)
class Interpreter:
    python: str | None = None  # a version to fetch, a path, or None for leakbench's own
    # These go into a cached layer over the interpreter, and hide its own versions of them.
    requirements: Sequence[str] = ()
    as_of: datetime.date | None = None

    @property
    def is_own(self) -> bool:
        """Whether the user has named one, which has packages of its own."""
        return self.python is not None and not _VERSION.fullmatch(self.python)

    @contextmanager
    def executable(self, cache: Cache, progress: Progress = SILENT) -> Iterator[Path]:
        """Held for the block. Raises LeakbenchError, or BuildError."""
        python, wanted = self.python, [_requirement(text) for text in self.requirements]
        with ExitStack() as stack:
            if python is None:
                base = Path(sys.executable)
            elif version := _VERSION.fullmatch(python):
                _require_recent((int(version[1]), int(version[2])), python)
                base = stack.enter_context(_fetched(python, cache, progress))
            elif _VERSION.fullmatch(python.removesuffix("t")):
                raise LeakbenchError(f"--python {python}: {FREE_THREADED}")
            else:
                base = _located(python)
            if not wanted:
                yield base
                return
            named = look_up(wanted, _minor(python, base), cache)
            if python is None and named.other_python:
                progress.say(f"using Python {named.other_python}, for which there are wheels")
                base = stack.enter_context(_fetched(named.other_python, cache, progress))
                named = look_up(wanted, named.other_python, cache)
            # A wheel file has no date, and may need anything up to today's.
            days = [] if any(text.startswith("/") for text in wanted) else named.days
            tried = [self.as_of] if self.as_of else [*days, None]
            for text in named.from_source:
                if release := source_only_release(text):
                    wheel = stack.enter_context(source_wheel(release, base, cache, progress))
                    wanted[wanted.index(text)] = str(wheel)
            yield stack.enter_context(_layered(base, wanted, tried, cache, progress))


def _minor(python: str | None, base: Path) -> str:
    """Such as "3.12"."""
    if python is None:
        return f"3.{sys.version_info.minor}"
    version = _VERSION.fullmatch(python)
    return f"3.{version[2] if version else _describe(base)[0][1]}"


def _requirement(text: str) -> str:
    if text.endswith(".whl") and Path(text).is_file():
        return str(Path(text).absolute())
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        requirement = None
    # A folder's content can change under the cache, which would then measure old code.
    if requirement is None or (requirement.url or "").startswith("file:"):
        raise LeakbenchError(
            f"--with '{text}' is neither a requirement, such as numpy==2.4.0, nor a wheel file."
            " For a source folder, install it in a virtual environment and pass that as --python."
        )
    return str(requirement)


def _require_recent(version: tuple[int, ...], name: str) -> None:
    if version < _OLDEST:
        raise LeakbenchError(f"--python {name} is too old; workloads need Python 3.8 or later.")


def _located(python: str) -> Path:
    """Links stay as they are: following one would leave its virtual environment."""
    named = Path(python).expanduser()
    found = shutil.which(named / "bin/python" if named.is_dir() else os.path.expanduser(python))
    if not found:
        raise LeakbenchError(
            f"--python '{python}' is neither a version, such as 3.12, nor an executable file."
        )
    path = Path(found).absolute()
    _require_recent(_describe(path)[0], python)
    return path


def _describe(python: Path) -> tuple[tuple[int, ...], list[str]]:
    """Its version, and the folders that hold its packages."""
    with tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
        answer = Path(folder, "answer.json")
        argv: list[str | Path] = [python, "-E", "-B", "-c", _DESCRIBE, answer]
        try:
            run_tool(argv, os.environ, Path(folder), what="starting it", timeout=60)
            version, folders = json.loads(answer.read_bytes())
        except (BuildError, OSError, ValueError) as error:
            detail = f": {error}" if isinstance(error, BuildError) else "."
            raise LeakbenchError(f"{python} is not a working Python{detail}") from error
    return tuple(version), folders


@contextmanager
def _fetched(version: str, cache: Cache, progress: Progress) -> Iterator[Path]:
    def lock(folder: Path) -> None:
        progress.say(f"resolving Python {version}")
        request = Request(conda=[f"python={version}"])
        solved = resolve(request, "python", version, cache, progress=progress)
        write_lock(folder / "lock.toml", solved)

    with (
        cache.built(f"python-{version}", lock, progress) as folder,
        environment(read_lock(folder / "lock.toml"), cache, progress) as prefix,
    ):
        yield prefix / "bin/python"


@contextmanager
def _layered(
    base: Path,
    requirements: Sequence[str],
    days: Sequence[datetime.date | None],
    cache: Cache,
    progress: Progress,
) -> Iterator[Path]:
    """As of the first of `days` on which the requirements resolve; None is today."""

    def install(folder: Path, day: datetime.date | None) -> None:
        names = ", ".join(requirements)
        command = ["pip", "install", "--python=bin/python", "--link-mode=hardlink"]
        if day:
            command.append(f"--exclude-newer={day}T23:59:59Z")
            # Old sources seldom build today, and a later day may have wheels.
            command += ["--only-binary=:all:"] * (day != days[-1])
            for name, _ in filter(None, map(exact_pin, requirements)):
                command.append(f"--exclude-newer-package={name}=9999-01-01T00:00:00Z")
        run_uv([*command, *requirements], folder, cache, progress, f"installing {names}")
        if day:
            progress.say(f"the other packages are those of {day}; --as-of chooses another day")

    def build(folder: Path) -> None:
        progress.say(f"installing {', '.join(requirements)}")
        create = ["venv", "--quiet", "--no-project", "--allow-existing", f"--python={base}", "."]
        run_uv(create, folder, cache, progress, "making a virtual environment")
        for day in days:
            try:
                install(folder, day)
                break
            except BuildError as error:
                if day == days[-1] or isinstance(error, DamagedDownload):
                    raise
        compile_sources(folder)
        lines = [f"import site; site.addsitedir({path!a})\n" for path in _describe(base)[1]]
        packages = next(folder.glob("lib/*/site-packages"))
        (packages / "zz-leakbench-base.pth").write_text("".join(lines))

    files = [base, *(Path(text) for text in requirements if text.startswith("/"))]
    stamps = [(str(path), path.stat().st_mtime_ns) for path in files]
    with cache.built(
        f"with-{digest([stamps, sorted(requirements), days])}", build, progress
    ) as folder:
        yield folder / "bin/python"
