"""From what the user points at to an inventory."""

import importlib.metadata
import re
import sys
from pathlib import Path

from packaging.utils import canonicalize_name

from leakbench.errors import LeakbenchError
from leakbench.tasks.audit.conditions import PYTHON
from leakbench.tasks.audit.inventory import Inventory
from leakbench.tasks.audit.lockfiles import is_lock, read_lock_file
from leakbench.tasks.audit.requirements import read_requirements
from leakbench.tasks.audit.text import Reader


def read_inventory(path: Path | None, python: str | None = None) -> Inventory:
    """A file, an environment's folder, or without either the running environment."""
    if path is None:
        inventory = _installed(sys.prefix, sys.path)
        inventory.run_on(".".join(map(str, sys.version_info[:3])), sys.prefix)
    elif path.is_dir():
        inventory = _environment(path)
    else:
        reader = Reader()
        text = reader.read(path)
        locked = is_lock(path, text)
        inventory = read_lock_file(path, text) if locked else read_requirements(path, text, reader)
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
    # conda links lib/python3.1 to the real folder.
    if minor := re.match(r"python(3\.\d+)", found[0].resolve().parent.name):
        inventory.run_on(minor[1], str(folder))
    return inventory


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
