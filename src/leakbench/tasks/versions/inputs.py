"""What a kept measurement of a user's workload came from, besides its packages."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import Struct

from leakbench.catalog.lock import digest
from leakbench.inputs import decode
from leakbench.measuring.origins import is_users_file
from leakbench.measuring.workload import Workload

_MOST_IN_A_FOLDER = 2000
_QUOTED = re.compile(r"""['"]([^'"\s{}*]{2,200})['"]""")
# Any program may heed these, whether its own code names them or not.
_HEEDED = re.compile(r"(PYTHON|MALLOC_|LD_|OMP_|MKL_|OPENBLAS_|CUDA_|TF_|XLA_|JAX_|PYTORCH_)")
Stamp = tuple[int, int, int] | None  # size, and the times of the last write and of any change


class Inputs(Struct, frozen=True):
    files: dict[str, Stamp] = {}
    variables: str = ""  # a digest, as a value may be a secret

    def still_hold(self, workload: Workload | None) -> bool:
        return all(_stamp(name) == stamp for name, stamp in self.files.items()) and (
            self.variables == _variables(workload, self.files)
        )


def inputs_of(
    workload: Workload | None, imported: Sequence[str], more: Iterable[Path], started: int
) -> Inputs | None:
    """None if code was edited after the run had `started`, in nanoseconds by the files' clock.

    `workload` is None for a case, whose own files and variables are in its fingerprint.
    """
    code = {*imported, *([str(workload.file.absolute())] if workload else [])}
    named = [*more, *(_named_by(workload, code) if workload else [])]
    stamps = {name: _stamp(name) for name in {*code, *map(str, named)}}
    changed = {name for name, stamp in stamps.items() if stamp and stamp[2] >= started}
    if changed & code:
        return None
    # Any other file that changed meanwhile is the workload's output.
    files = {name: stamp for name, stamp in stamps.items() if name not in changed}
    return Inputs(files, _variables(workload, files))


def _named_by(workload: Workload, code: Iterable[str]) -> set[Path]:
    """The data that its own code or its arguments name, and the modules that it might import."""
    folders = {workload.file.absolute().parent, Path.cwd()}
    text = _own_text(workload, code)
    args = workload.script.args if workload.script else ()
    names = {".env", *_QUOTED.findall(text), *(word.rpartition("=")[2] for word in args)}
    paths = {
        Path(os.path.normpath(f / os.path.expanduser(name))) for f in folders for name in names
    }
    words = set(re.findall(r"\w+", text))
    for folder in folders:
        with suppress(OSError):
            beside = (path for path in folder.iterdir() if not path.name.startswith("."))
            paths |= {path for path in beside if words.issuperset(re.findall(r"\w+", path.name))}
    paths = {
        path
        for path in paths
        if not path.is_relative_to("/proc") and not path.is_relative_to("/sys")
    }
    found = set(filter(os.path.isfile, paths))
    for path in filter(os.path.isdir, paths):
        if any(folder in path.parents for folder in folders):
            inside = (Path(top, name) for top, _, files in os.walk(path) for name in files)
            found |= {one for one in islice(inside, _MOST_IN_A_FOLDER) if one.suffix != ".pyc"}
    modules = re.findall(r"(?m)^\s*(?:import|from)\s+(\w+)", text)
    home = workload.file.absolute().parent  # one that appears here hides an installed one
    return found | {home / name for one in modules for name in (f"{one}.py", f"{one}/__init__.py")}


def _variables(workload: Workload | None, files: Iterable[str]) -> str:
    if workload is None:
        return ""
    words = set(re.findall(r"\w+", _own_text(workload, files))) - {"_"}
    return digest(
        sorted(pair for pair in os.environ.items() if pair[0] in words or _HEEDED.match(pair[0]))
    )


def _own_text(workload: Workload, files: Iterable[str]) -> str:
    own = [Path(name) for name in files if name.endswith(".py") and is_users_file(name)]
    found = filter(Path.is_file, [workload.file, *own])
    return "\n".join(decode(path.read_bytes(), errors="replace") for path in found)


def _stamp(name: str) -> Stamp:
    try:
        status = os.stat(name)
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
