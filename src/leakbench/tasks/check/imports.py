"""The packages that a workload needs."""

import re


def missing_module(reason: str | None) -> str | None:
    """The top-level module whose import ended a run."""
    found = re.match(r"ModuleNotFoundError: No module named '(\w+)'", reason or "")
    return found[1] if found else None
