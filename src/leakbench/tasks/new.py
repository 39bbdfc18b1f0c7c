"""The first files of a case."""

import ast
import re
from pathlib import Path

import tomlkit

from leakbench.catalog import Catalog, schema
from leakbench.catalog.case import asv_name
from leakbench.catalog.tomlfile import read_text
from leakbench.errors import LeakbenchError
from leakbench.measuring.validation import validate_workload
from leakbench.tasks import case_folders

_CASE = """\
# docs/cases.md describes every key.
format = {format}
title = {title}
package = {package}
report = {report}
# What a user does to meet the problem, and why it happens.
trigger = ""
cause = ""
# The same for every pin: enough for caches to fill and level off.
steps = {steps}

[problem]
threshold = 16
why = "Less than the smallest block that malloc hands out, so one block kept a step is enough."

# [variants.NAME]
# role = "control"
# about = "The same work without the trigger."
# workload = "control.py"
"""

_WORKLOAD = '''\
"""What one step does, in a line."""


def setup():
    """Runs once, and is not measured. Each step gets what it returns."""


def step(state):
    """One round of the work, which should leave nothing behind."""
    raise NotImplementedError("write step() in this case's workload.py")
'''

_README = """\
# {name}

**Symptom.**

**Cause.**

**Fix.**

**Workarounds.**

Report: {report}
"""


def new_case(name: str, package: str, workload: Path | None, report: str, steps: int) -> Path:
    """Write ./cases/`name`, or nothing."""
    _check_name(name)
    if not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?", package):
        raise LeakbenchError(
            f"'{package}' is not a package name; give --package NAME, unversioned."
        )
    if not re.fullmatch(r"(https?://\S+)?", report):
        raise LeakbenchError(f"--report takes a link that starts with https://, not '{report}'.")
    source = _read_workload(workload) if workload else _WORKLOAD
    summary = (ast.get_docstring(ast.parse(source)) or "") if workload else ""
    words = {
        "title": summary.split("\n")[0].rstrip(".") or name,
        "package": package,
        "report": report,
    }
    quoted = {key: tomlkit.string(text).as_string() for key, text in words.items()}
    files = {
        "case.toml": _CASE.format(format=schema.FORMAT, steps=steps, **quoted),
        "workload.py": source,
        "README.md": _README.format(name=name, report=report),
    }
    return case_folders.create(name, {Path(file): text.encode() for file, text in files.items()})


def _check_name(name: str) -> None:
    if not re.fullmatch(schema.NAME_PATTERN, name) or ".." in name:
        raise LeakbenchError(f"'{name}' cannot name a case; use letters, digits and . _ + - only.")
    if (case_folders.CASES / name).exists():
        raise LeakbenchError(f"{case_folders.CASES / name} exists already; choose another name.")
    for other in Catalog().names:
        if asv_name(other) == asv_name(name):  # to asv, a-b and a_b are one
            raise LeakbenchError(f"there is a case {other} already; choose another name.")


def _read_workload(path: Path) -> str:
    if path.suffix != ".py":
        raise LeakbenchError(
            f"{path}: --workload takes a Python file; see docs/cases.md for others."
        )
    source = read_text(path)
    validate_workload(path, source=source)
    return source
