"""Shared by the drivers, which run on the workload's Python (3.8 or later), without leakbench."""

import importlib
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import NoReturn


def load_workload() -> ModuleType:
    file = Path(os.environ["WORKLOAD"])
    sys.path.insert(0, str(file.parent))
    return importlib.import_module(file.stem)


def finish(result: str) -> NoReturn:
    Path(os.environ["RESULT"]).write_text(result)
    os._exit(0)  # leaked threads would block an orderly exit
