"""From what the user points at to an inventory."""

import re
from pathlib import Path

from leakbench.catalog.families import PYTHON
from leakbench.errors import LeakbenchError
from leakbench.tasks.audit import installed
from leakbench.tasks.audit.document import Document
from leakbench.tasks.audit.formats import read_document
from leakbench.tasks.audit.inventory import Inventory


def read_inventory(path: Path | None, python: str | None = None) -> Inventory:
    """A file, an environment's folder, or without either the running environment."""
    if path is None:
        inventory = installed.read_running()
    elif path.is_dir():
        inventory = installed.read_environment(path)
    else:
        inventory = read_document(Document.read(path))
    if python is not None:
        if not re.fullmatch(r"3\.\d{1,2}(\.\d+)?", python):
            raise LeakbenchError(f"'{python}' is not a Python version; write it like 3.12")
        inventory.entries = [entry for entry in inventory.entries if entry.name != PYTHON]
        inventory.interpreters.clear()
        inventory.run_on(python, "--python")
    return inventory
