"""What a folder of sources says about how it is built."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import tomli
from packaging.utils import canonicalize_name

from leakbench.errors import BuildError
from leakbench.inputs import decode

_COMPILED = {".c", ".cc", ".cpp", ".cxx", ".pyx", ".rs", ".f", ".f90"}
_NOT_SHIPPED = {"test", "tests", "doc", "docs", "example", "examples", "benchmark", "benchmarks"}
_OUTPUTS = (".c", ".cpp")  # of Cython
_DEEPEST_PROJECT = 3
_NAME_IN_CFG = re.compile(r"^name\s*[=:]\s*([A-Za-z0-9][\w.-]*)", re.M)
_NAME_IN_PY = re.compile(r"""\b(?:setup|dict)\(\s*name\s*=\s*["']([A-Za-z0-9][\w.-]*)["']""")


def is_compiled(name: str) -> bool:
    """Whether a file, named from the top of its repository, needs a compiler."""
    path = Path(name)
    return path.suffix.lower() in _COMPILED and _NOT_SHIPPED.isdisjoint(path.parts)


@dataclass(frozen=True)
class Project:
    top: Path  # of the checkout or archive
    folder: Path  # with pyproject.toml or setup.py

    @property
    def backend(self) -> tuple[str, list[str]]:
        """Its name, and the subfolders to import it from."""
        table = self._pyproject.get("build-system", {})
        folders = table.get("backend-path", [])
        return table.get("build-backend", "setuptools.build_meta:__legacy__"), folders

    @property
    def name(self) -> str | None:
        """As far as it can be read without running the build."""
        if name := self._pyproject.get("project", {}).get("name"):
            return canonicalize_name(name)
        found = _NAME_IN_CFG.search(self._text("setup.cfg")) or _NAME_IN_PY.search(
            self._text("setup.py")
        )
        return canonicalize_name(found[1]) if found else None

    @property
    def is_buildable(self) -> bool:
        """A pyproject.toml may hold only the settings of linters."""
        declares = {"build-system", "project"} & self._pyproject.keys()
        return bool(declares or self._text("setup.py") or "[metadata]" in self._text("setup.cfg"))

    @cached_property
    def sources(self) -> list[Path]:
        """From the whole tree, as bindings in a subfolder compile the library above them."""
        files = (path.relative_to(self.top) for path in _files(self.top))
        return [self.top / path for path in files if is_compiled(str(path))]

    def requirements(self) -> list[str]:
        """Those that it declares, and those that older projects take for granted."""
        wanted = list(self._pyproject.get("build-system", {}).get("requires", ["setuptools"]))
        if self.backend[0].endswith("__legacy__"):
            wanted += ["setuptools", "wheel"]
        if self._untranslated():
            wanted.append("cython")
        if self.sources and re.search(r"^\s*(import|from) numpy\b", self._text("setup.py"), re.M):
            wanted.append("numpy")
        return wanted

    def programs(self) -> list[str]:
        """The conda packages that its sources call for, beside a C and C++ compiler."""
        suffixes = {path.suffix.lower() for path in self.sources}
        calls = {
            "gfortran": suffixes & {".f", ".f90"},
            "rust": ".rs" in suffixes,
            "cmake": self.sources and (self.folder / "CMakeLists.txt").exists(),
        }
        return [name for name, called in calls.items() if called]

    def left_to_translate(self) -> list[tuple[Path, Path]]:
        """Cython's inputs and outputs, where setup.py expects a Makefile to have run it."""
        setup = self._text("setup.py")
        if re.search(r"(import|from) Cython\b", setup):
            return []
        outputs = ((one, one.with_suffix(end)) for one in self._untranslated() for end in _OUTPUTS)
        return [(one, out) for one, out in outputs if re.search(rf"\b{out.name}\b", setup)]

    def _untranslated(self) -> list[Path]:
        own = (path for path in self.sources if path.is_relative_to(self.folder))
        cython = (path for path in own if path.suffix == ".pyx")
        return [one for one in cython if not any(one.with_suffix(e).exists() for e in _OUTPUTS)]

    @cached_property
    def _pyproject(self) -> dict[str, Any]:
        try:
            return tomli.loads(self._text("pyproject.toml"))
        except tomli.TOMLDecodeError as error:
            raise BuildError(f"its pyproject.toml is not valid TOML: {error}") from None

    def _text(self, name: str) -> str:
        path = self.folder / name
        return decode(path.read_bytes(), errors="replace") if path.is_file() else ""


def find_project(top: Path, subdir: str, package: str | None) -> Project:
    """The one in `subdir`; else the one at the top, unless another has the package's name."""
    if subdir:
        if not (named := Project(top, top / subdir)).is_buildable:
            raise BuildError(f"there is no pyproject.toml or setup.py in the folder '{subdir}'.")
        return named
    first = Project(top, top)
    if first.is_buildable and package in (None, first.name):
        return first
    marks = (path for path in _files(top) if path.name in ("pyproject.toml", "setup.py"))
    folders = sorted({path.parent for path in marks if _may_hold(path.parent.relative_to(top))})
    found = [one for folder in folders if (one := Project(top, folder)).is_buildable]
    fitting = [one for one in found if package and one.name == package]
    if len(chosen := fitting or ([first] if first.is_buildable else found)) == 1:
        return chosen[0]
    if not chosen:
        raise BuildError("there is no pyproject.toml or setup.py to build it with.")
    names = ", ".join(str(one.folder.relative_to(top)) for one in chosen)
    raise BuildError(f"several folders hold a package: {names}. Choose one with --subdir.")


def _may_hold(folder: Path) -> bool:
    return len(folder.parts) <= _DEEPEST_PROJECT and _NOT_SHIPPED.isdisjoint(folder.parts)


def _files(top: Path) -> Iterator[Path]:
    for folder, below, names in os.walk(top):
        below[:] = sorted(name for name in below if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names))
