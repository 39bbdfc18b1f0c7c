"""Compilers and native libraries from conda-forge, and the variables that lead a build to them."""

import datetime
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from leakbench.catalog.lock import CondaPackage, Tools, digest
from leakbench.environments.builds.source.git import REPOSITORY_VARIABLES
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import conda, download_sizes
from leakbench.environments.indexes.configured import conda_channel
from leakbench.errors import Unresolvable
from leakbench.progress import Progress

_OLDEST_GCC = 9
_GCC = re.compile(r"(gcc|gxx|gfortran|binutils|sysroot_linux-64)(?![\w-])")
# Older than any glibc that leakbench measures on, so that what is built here loads there.
_BASICS = ("gcc", "gxx", "binutils", "sysroot_linux-64=2.28", "make", "pkg-config")
_OF_THE_MACHINE = ("CC", "CXX", "FC", "CPP", "AR", "LD", "LDSHARED", "LDCXXSHARED", "CFLAGS",
                   "CXXFLAGS", "CPPFLAGS", "FFLAGS", "LDFLAGS", "CPATH", "C_INCLUDE_PATH",
                   "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH",
                   "CMAKE_PREFIX_PATH")  # fmt: skip


@dataclass(frozen=True)
class Toolchain:
    """Two prefixes, so that a library of years ago need not agree with the compiler's packages."""

    compilers: Path | None
    libraries: Path | None

    def variables(self, python: Path) -> dict[str, str]:
        """For a build by `python`, a virtual environment's. The pin's own libraries count too."""
        dropped = ("PYTHON", "VIRTUAL_ENV", "UV_", "CONDA_", *REPOSITORY_VARIABLES)
        env = {key: value for key, value in os.environ.items() if not key.startswith(dropped)}
        home = python.resolve().parents[1]
        pin = home if (home / "conda-meta").is_dir() else None
        programs = [python.parents[1], self.libraries, self.compilers, pin]
        env["PATH"] = _joined(programs, "bin", env.get("PATH", os.defpath))
        if self.compilers:
            env = {key: value for key, value in env.items() if key not in _OF_THE_MACHINE}
            env |= {"CC": "gcc", "CXX": "g++", "AR": "ar"}
            env |= {"LDSHARED": "gcc -shared", "LDCXXSHARED": "g++ -shared"}
            if not pin:  # Debian keeps a part of its Python's headers here
                env["CPPFLAGS"] = "-idirafter /usr/include"
        if prefixes := [prefix for prefix in (self.libraries, pin) if prefix]:
            searched = {
                "CPATH": "include",
                "LIBRARY_PATH": "lib",
                "LD_LIBRARY_PATH": "lib",  # some builds load a library to ask its version
                "PKG_CONFIG_PATH": "lib/pkgconfig",
                "CMAKE_PREFIX_PATH": "",
            }
            env |= {key: _joined(prefixes, sub, env.get(key)) for key, sub in searched.items()}
            linked = shlex.join(f"-Wl,-rpath,{prefix / 'lib'}" for prefix in prefixes)
            env["LDFLAGS"] = f"{linked} {env.get('LDFLAGS', '')}".strip()
        return env | {"PREFIX": str(self.libraries or home)}


def choose(
    named: Sequence[str], day: datetime.date, compiled: bool, cache: Cache, progress: Progress
) -> tuple[Tools, list[str]]:
    """The conda packages for a build on `day`, and the specs that had to be today's."""
    gcc = {found[1]: spec for spec in named if (found := _GCC.match(spec))}
    compilers, libraries, late = [], [], []
    if compiled or gcc:
        # GCC N comes out in the spring of 2010 + N. Each rejects code that the one before took.
        newest = f"gcc<{max(day.year - 2011, _OLDEST_GCC) + 1}"
        chosen = any(_GCC.sub("", spec) for name, spec in gcc.items() if name.startswith("g"))
        basics = [spec for spec in _BASICS if spec.partition("=")[0] not in gcc]
        specs = [*basics, *gcc.values(), *([] if chosen else [newest])]
        compilers = _solved(specs, None, cache, progress)
    if others := [spec for spec in named if not _GCC.match(spec)]:
        try:
            libraries = _solved(others, day, cache, progress)
        except Unresolvable:  # what was named may be newer than the source
            libraries = _solved(others, datetime.date.today(), cache, progress)
            late = others
    return Tools(compilers=compilers, libraries=libraries), late


@contextmanager
def installed(tools: Tools, cache: Cache, progress: Progress) -> Iterator[Toolchain]:
    """A wheel that was built with them loads their libraries, so hold them while it runs."""
    with ExitStack() as stack:

        def prefix(packages: list[CondaPackage], what: str) -> Path | None:
            download = download_sizes.Download(packages, cache, progress)

            def build(folder: Path) -> None:
                download.announce()
                progress.say(f"installing {what}: {len(packages)} conda packages")
                conda.install(packages, folder, cache, progress)

            if not packages:
                return None
            key = f"tools-{digest(packages)}"
            built = cache.built(key, build, progress, needs=download.room)
            return stack.enter_context(built)

        yield Toolchain(prefix(tools.compilers, "compilers"), prefix(tools.libraries, "libraries"))


def _solved(
    specs: Sequence[str], day: datetime.date | None, cache: Cache, progress: Progress
) -> list[CondaPackage]:
    """Remembered, so that every build of a bisection gets the same answer."""

    def solve(folder: Path) -> None:
        packages = conda.solve(specs, [], cache, progress, as_of=day)
        (folder / "packages.json").write_bytes(msgspec.json.encode(packages))

    key = f"solved-{digest([sorted(specs), day, conda_channel()])}"
    with cache.built(key, solve, progress) as folder:
        return msgspec.json.decode((folder / "packages.json").read_bytes(), type=list[CondaPackage])


def _joined(prefixes: Sequence[Path | None], subfolder: str, then: str | None) -> str:
    folders = [str(prefix / subfolder) for prefix in prefixes if prefix]
    return ":".join(filter(None, [*folders, then]))
