"""Makes sure that a workload imports the version under test, and not the checkout beside it."""

import importlib.metadata
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec

from leakbench.measuring.origins import site_folders
from leakbench.measuring.workload import Workload
from leakbench.processes.supervised import run_tool
from leakbench.trace import Doubt, Run

# Some editable installs put an import hook ahead of every folder.
_CHECK_ORIGINS = """
import importlib.machinery, importlib.util, os, sys
for name in sys.argv[1:]:
    finders = importlib.util, importlib.machinery.PathFinder
    origin, by_path = (getattr(one.find_spec(name), "origin", None) or "" for one in finders)
    if os.path.isabs(origin) and origin != by_path:
        sys.exit(f"{name} would be imported from {origin}; uninstall that, or use --python X.Y")
"""


@contextmanager
def isolated(python: Path, workload: Workload, package: str) -> Iterator[Workload]:
    alone = workload.installed_in  # the folder with `package`, if it is not installed in `python`
    names = _top_level(alone or site_folders(python.parent.parent)[0], package)
    # None in the user's checkout, and none that could outlive an edit.
    env = {"PYTHONPATH": str(alone or ""), "PYTHONDONTWRITEBYTECODE": "1"}
    with tempfile.TemporaryDirectory(prefix="leakbench-") as name:
        folder = Path(name)
        check: list[str | Path] = [python, "-c", _CHECK_ORIGINS, *names]
        run_tool(check, {**os.environ, **env}, folder, what=f"isolating {package}")
        file = workload.file.absolute()
        siblings = list(file.parent.iterdir())
        # The workload's folder leads sys.path, so it runs from a twin that lacks the package.
        if hidden := {path for path in siblings if _module(path.name) in names} - {file}:
            for path in set(siblings) - hidden:
                (folder / path.name).symlink_to(path)
            file = folder / file.name
        script = workload.script and replace(workload.script, file=file)
        env = {**workload.env, **env}
        yield replace(workload, file=file, script=script, env=env, packages=[package])


def requiring_its_import(run: Run) -> Run:
    """A run that does not use the package under test cannot clear it."""
    unused = [one.name for one in run.packages if not one.imported]
    if run.status != "ok" or not unused:
        return run
    doubt = Doubt("unseen", f"the run never imported {unused[0]}")
    return msgspec.structs.replace(run, doubts=[*run.doubts, doubt])


def _top_level(folder: Path, package: str) -> set[str]:
    found = importlib.metadata.distributions(name=package, path=[str(folder)])
    files = (file for distribution in found for file in distribution.files or ())
    return {_module(file.parts[0]) for file in files if file.suffix in (".py", ".so")} - {""}


def _module(file_name: str) -> str:
    """What a file or folder is imported as; empty if it cannot be."""
    name, _, rest = file_name.partition(".")
    importable = not rest or rest == "py" or rest.endswith("so")
    return name if importable and name.isidentifier() else ""
