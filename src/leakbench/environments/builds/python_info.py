"""What an interpreter is, and which packages it has."""

import importlib.metadata
import os
import tempfile
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name

from leakbench.errors import BuildError, LeakbenchError
from leakbench.processes.supervised import run_tool

_DESCRIBE = """
import json, sys
folders = [p for p in sys.path if p.endswith(("site-packages", "dist-packages"))]
build = [sys.version, getattr(sys, "abiflags", ""), getattr(sys, "base_prefix", sys.prefix)]
with open(sys.argv[1], "w") as out:
    json.dump([sys.version_info[:2], build, folders], out)
"""


class Described(msgspec.Struct, frozen=True, array_like=True):
    version: tuple[int, int]
    build: list[str]  # tells it from another that later has the same path
    folders: list[str]  # that hold its packages

    @property
    def minor(self) -> str:
        """Such as "3.12"."""
        return f"{self.version[0]}.{self.version[1]}"


def describe(python: Path) -> Described:
    with tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
        answer = Path(folder, "answer.json")
        argv: list[str | Path] = [python, "-E", "-B", "-c", _DESCRIBE, answer]
        try:
            run_tool(argv, os.environ, Path(folder), what="starting it", timeout=60)
            return msgspec.json.decode(answer.read_bytes(), type=Described)
        except (BuildError, OSError, ValueError) as error:
            detail = f": {error}" if isinstance(error, BuildError) else "."
            raise LeakbenchError(f"{python} is not a working Python{detail}") from error


def package_versions(python: Path) -> dict[str, str]:
    """Of those in its own prefix, by their PyPI names."""
    folders = sorted(map(str, python.parent.parent.glob("lib/*/site-packages")))
    found = importlib.metadata.distributions(path=folders)
    return {canonicalize_name(package.name): package.version for package in found if package.name}
