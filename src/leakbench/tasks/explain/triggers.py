"""Whether a program calls what a case calls, for a case whose leak shows in another library."""

import ast
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from leakbench.catalog import REPORTED, Case
from leakbench.measuring.documents import document_of
from leakbench.measuring.origins import is_users_file
from leakbench.probes.leakbench_probe.steps.script import sources
from leakbench.probes.leakbench_probe.steps.script.program import Program, last_name


def is_triggered(case: Case, modules: Collection[str], files: Iterable[str]) -> bool:
    """`modules` are the import names of the case's package, and `files` the program's."""
    program = Program(sources.read(str(case.variants[REPORTED].workload)))
    called = [program.dotted(node) for node in program.nodes if isinstance(node, ast.Call)]
    imported = {
        node.name.partition(".")[0] for node in program.nodes if isinstance(node, ast.alias)
    }
    others = imported - {*modules}
    wanted = {last_name(n) for n in called if "." in n and n.partition(".")[0] not in others}
    # By whole words, so that a function's variants count too.
    used = [f"_{name}_" for file in files if is_users_file(file) for name in _names_used(file)]
    return any(f"_{name}_" in one for name in wanted for one in used)


def _names_used(file: str) -> set[str]:
    with suppress(OSError, SyntaxError, ValueError):
        source = sources.read(file, document_of(Path(file)))
        nodes = list(ast.walk(sources.parse(source.text)))
        real = {node.asname: node.name for node in nodes if isinstance(node, ast.alias)}
        names = {real.get(node.id, node.id) for node in nodes if isinstance(node, ast.Name)}
        return names | {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return set()
