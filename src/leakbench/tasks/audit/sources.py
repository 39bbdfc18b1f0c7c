"""From what the user points at to an inventory."""

import contextlib
import importlib.metadata
import re
import sys
from pathlib import Path

from packaging.utils import canonicalize_name

from leakbench.errors import LeakbenchError
from leakbench.inputs import read_limited
from leakbench.results.companions import PYTHON
from leakbench.tasks.audit.document import Document
from leakbench.tasks.audit.formats import read_document
from leakbench.tasks.audit.inventory import Inventory


def read_inventory(path: Path | None, python: str | None = None) -> Inventory:
    """A file, an environment's folder, or without either the running environment."""
    if path is None:
        inventory = _installed(sys.prefix, sys.path)
        inventory.run_on(".".join(map(str, sys.version_info[:3])), sys.prefix)
    elif path.is_dir():
        inventory = _environment(path)
    else:
        inventory = read_document(Document.read(path))
    if python is not None:
        if not re.fullmatch(r"3\.\d{1,2}(\.\d+)?", python):
            raise LeakbenchError(f"'{python}' is not a Python version; write it like 3.12")
        inventory.entries = [entry for entry in inventory.entries if entry.name != PYTHON]
        inventory.interpreters.clear()
        inventory.run_on(python, "--python")
    return inventory


def _environment(folder: Path) -> Inventory:
    found = [*folder.glob("lib/python3*/site-packages"), *folder.glob("Lib/site-packages")]
    if not found:
        raise LeakbenchError(
            f"{folder} is a folder but no Python environment; name a requirements or lock file."
        )
    inventory = _installed(str(folder), list(map(str, found)))
    if python := _python_of(folder, found[0]):
        inventory.run_on(python, str(folder))
    return inventory


def _python_of(folder: Path, site_packages: Path) -> str | None:
    """As conda or the venv recorded it, or else by the name of the library's folder."""
    clues = [path.name for path in folder.glob("conda-meta/python-3*.json")]
    with contextlib.suppress(OSError, ValueError):
        clues.append(read_limited(folder / "pyvenv.cfg", 100_000).decode())
    clues.append(site_packages.resolve().parent.name)  # conda links lib/python3.1 to the real one
    found = re.search(
        r"^(?:python-?|version(?:_info)? *= *)(3\.\d+(\.\d+)?)", "\n".join(clues), re.M
    )
    return found[1] if found else None


def _installed(source: str, folders: list[str]) -> Inventory:
    inventory = Inventory(source)
    seen = set()
    for package in importlib.metadata.distributions(path=folders):
        try:
            text = package.read_text("METADATA") or package.read_text("PKG-INFO") or ""
            text = text or package.read_text("") or ""  # an .egg-info that is one file
        except (OSError, ValueError):
            text = ""
        # `package.metadata` would parse each package's whole README as an e-mail.
        name, version = (re.search(rf"^{key}: *(\S+)", text, re.M) for key in ("Name", "Version"))
        if not name or not version:
            inventory.skip(source, str(getattr(package, "_path", "")), "has no readable metadata")
        elif canonicalize_name(name[1]) not in seen:  # the first on the path is the one imported
            seen.add(canonicalize_name(name[1]))
            inventory.add(name[1], version[1], source)
    return inventory
