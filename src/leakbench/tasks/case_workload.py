"""A user's workload as the files of a case: the code, the modules beside it and its data."""

import ast
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from leakbench.catalog.schema import ScriptTable
from leakbench.errors import LeakbenchError
from leakbench.measuring.validation import read_source
from leakbench.measuring.workload import Workload
from leakbench.probes.leakbench_script.program import imported_modules
from leakbench.probes.leakbench_script.sources import parse
from leakbench.tasks.check.imports import package_of

_LARGEST_DATA = 20_000_000
_RESERVED = ("case.toml", "README.md", "locks")


@dataclass(frozen=True)
class CaseWorkload:
    name: str  # of the file that is run
    files: dict[Path, bytes]
    script: ScriptTable | None
    summary: str  # the first line of its docstring


def case_workload(workload: Workload, package: str) -> CaseWorkload:
    """A checkout of `package` beside the file is left out, as it would hide every pin."""
    folder, text = workload.file.parent, read_source(workload.file).text
    code = text.strip("\n") + "\n"
    args = list(workload.script.args) if workload.script else []
    files: dict[Path, bytes] = {}
    pending = [code]
    for source in pending:
        modules, strings = _names_in(source)
        wanted = [m for m in modules if package_of(m, m) != canonicalize_name(package)]
        found = [path for module in wanted for path in _module_files(folder, module)]
        for path in [*found, *_data_files(folder, [*strings, *args])]:
            name = path.relative_to(folder)
            if name not in files and path != workload.file and name.parts[0] not in _RESERVED:
                files[name] = path.read_bytes()
                pending += [read_source(path).text] if path.suffix == ".py" else []
    own = "script.py" if Path("workload.py") in files else "workload.py"
    script = None
    if workload.script:
        prose = len(text) - len(text.lstrip("\n"))  # the lines before the code
        line, outer = (
            int(place) - prose if place and place.isdigit() else place
            for place in (workload.script.line, workload.script.outer)
        )
        script = ScriptTable(line=line, outer=outer, args=args)
    return CaseWorkload(own, files | {Path(own): code.encode()}, script, _summary(code))


def _names_in(source: str) -> tuple[list[str], list[str]]:
    """The modules that it imports, and its strings."""
    try:
        tree = parse(source)
    except (SyntaxError, ValueError):
        return [], []
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return imported_modules(tree), [value for value in constants if isinstance(value, str)]


def _module_files(folder: Path, module: str) -> list[Path]:
    if (folder / module).is_dir():
        inside = sorted(path for path in (folder / module).rglob("*") if path.is_file())
        if any(path.suffix == ".py" for path in inside):
            return [path for path in inside if "__pycache__" not in path.parts]
    return [path for path in [folder / f"{module}.py"] if path.is_file()]


def _data_files(folder: Path, strings: list[str]) -> list[Path]:
    found = []
    for text in strings:
        name = Path(text.rpartition("=")[2])
        with suppress(OSError, ValueError):
            hidden = any(part.startswith(".") for part in name.parts)
            if not name.is_absolute() and not hidden and (folder / name).is_file():
                found.append(folder / name)
    if large := [path for path in found if path.stat().st_size > _LARGEST_DATA]:
        raise LeakbenchError(f"{large[0]} is over 20 MB, too much for a case; use a smaller file.")
    return found


def _summary(code: str) -> str:
    with suppress(SyntaxError, ValueError):
        return (ast.get_docstring(parse(code)) or "").split("\n")[0].rstrip(".")
    return ""
