"""Is this file a workload? Answered without running it, and before anything is built."""

import ast
import symtable
import warnings
from pathlib import Path

from leakbench.errors import LeakbenchError

_LARGEST = 10_000_000
_EXAMPLE = """\
Put what runs once in setup(), and one round of the work in step():

    import json

    def setup():
        return {"numbers": list(range(100))}

    def step(state):
        json.dumps(state)"""


def validate_workload(path: Path, *, same_python: bool = True, source: str | None = None) -> None:
    """Raises LeakbenchError. Syntax is left to the workload's own Python, if that is another.

    `source` is the file's text, where it is to be saved again as UTF-8.
    """
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise LeakbenchError(f"{path} {problem}; give a Python file with setup() and step(state).")
    if path.stat().st_size > _LARGEST:
        raise LeakbenchError(f"{path} is over 10 MB; give a Python file with setup() and step().")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source or path.read_bytes(), path)
            table = symtable.symtable(ast.unparse(tree), str(path), "exec")
    except (SyntaxError, ValueError, RecursionError) as error:
        if same_python:
            raise LeakbenchError(_syntax_message(path, error)) from error
        return
    if not any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(tree)):
        _require_names(path, table)
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == "step":
            _require_parameter(path, node)


def _syntax_message(path: Path, error: Exception) -> str:
    if not isinstance(error, SyntaxError) or not error.lineno:
        return f"{path} is not Python source ({error})."
    line = f"\n    {error.text.strip()[:200]}" if error.text else ""
    return f"{path}, line {error.lineno}: syntax error: {error.msg}; it is not valid Python{line}"


def _require_names(path: Path, table: symtable.SymbolTable) -> None:
    bound = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
    missing = [call for call in ("setup()", "step(state)") if call.split("(")[0] not in bound]
    if missing:
        raise LeakbenchError(f"{path} has no {' and no '.join(missing)}. {_EXAMPLE}")


def _require_parameter(path: Path, step: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    if not (step.decorator_list or step.args.posonlyargs or step.args.args or step.args.vararg):
        where = f"{path}, line {step.lineno}"
        raise LeakbenchError(f"{where}: write step(state); it is given what setup() returned.")
