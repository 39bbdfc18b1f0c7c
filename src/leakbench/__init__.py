"""Memory-leak reports as reproducible asv benchmarks. Only the names in `__all__` are public."""

import importlib
import time
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = ["LeakbenchError", "Result", "check"]

# Before any other module is read: a source that is older than this is the one that runs.
STARTED_NS = time.time_ns()

if TYPE_CHECKING:
    from leakbench.api import LeakbenchError, Result, check
else:

    def __getattr__(name: str) -> object:
        """On first use, since pytest imports this package in every run."""
        if name not in __all__:
            raise AttributeError(f"module 'leakbench' has no attribute '{name}'")
        return getattr(importlib.import_module("leakbench.api"), name)
