"""uv.lock, poetry.lock and pylock.toml."""

import re
import tomllib
from pathlib import Path
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.inputs import check_nesting
from leakbench.tasks.audit.inventory import Inventory

_KNOWN = "audit reads requirements files, uv.lock, poetry.lock and pylock.toml"
_NOT_A_RELEASE = "comes from a repository or a folder, not a release"


def is_lock(path: Path, text: str) -> bool:
    """By content first, as a lock may be renamed or piped. JSON counts, to be refused here."""
    table = re.search(r"^[ \t]*\[\[?(package|project|tool|metadata)", text, re.MULTILINE)
    first_key = re.search(r"""^(lock-version|requires-python) ?= ?["']""", text, re.MULTILINE)
    return bool(table or first_key) or path.suffix == ".toml" or text.lstrip().startswith("{")


def read_lock_file(path: Path, text: str) -> Inventory:
    table = _parse(path, text)
    inventory = Inventory(str(path))
    metadata = table.get("metadata")
    if "lock-version" in table:
        if str(table["lock-version"]).split(".")[0] != "1":
            raise LeakbenchError(f"{path}: lock-version is not 1.x; upgrade leakbench.")
        key, pythons = "packages", table.get("requires-python")
    elif isinstance(metadata, dict):
        key, pythons = "package", metadata.get("python-versions")
    elif "requires-python" in table or "package" in table:
        key, pythons = "package", table.get("requires-python")
    else:
        raise LeakbenchError(f"{path}: holds no locked versions; {_KNOWN}.")
    inventory.require_python(pythons, str(path))
    packages = table.get(key, [])
    if not isinstance(packages, list) or not all(isinstance(item, dict) for item in packages):
        raise LeakbenchError(f"{path}: '{key}' is not a list of packages; {_KNOWN}.")
    for package in packages:
        name, origin = package.get("name"), _origin(package)
        if origin == "release":
            inventory.add(name, package.get("version"), str(path), _marker(package))
        elif origin == "source":
            inventory.skip(str(path), str(name), _NOT_A_RELEASE)
    return inventory


def _parse(path: Path, text: str) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        raise LeakbenchError(f"{path}: is JSON; {_KNOWN}.")
    # Most of a lock is lists of files, which would take the parser longer than all the rest.
    lines = [
        "" if "sha256" in line and line.lstrip()[0] == "{" and line.endswith(("},", "}")) else line
        for line in text.split("\n")
    ]
    try:
        check_nesting(text := "\n".join(lines))
        return tomllib.loads(text)
    except ValueError as error:
        raise LeakbenchError(f"{path}: is not valid TOML ({error}); lock again.") from error


def _origin(package: dict[str, Any]) -> str:
    """A `release`, some other `source`, or the `project` that the lock belongs to."""
    source = package.get("source", {})
    if not isinstance(source, dict):
        return "source"
    directory = package.get("directory", {})
    here = directory.get("path") if isinstance(directory, dict) else None
    if "." in (source.get("virtual"), source.get("editable"), here):
        return "project"
    keys = {*source, *package, str(source.get("type"))}
    return "source" if keys & {"git", "vcs", "directory", "editable", "virtual"} else "release"


def _marker(package: dict[str, Any]) -> str:
    found = package.get("marker") or package.get("markers") or package.get("resolution-markers")
    if isinstance(found, dict):  # Poetry: by group, and a group left out has no condition
        groups = package.get("groups", [])
        found = (
            list(found.values()) if isinstance(groups, list) and len(found) >= len(groups) else ""
        )
    if isinstance(found, list):
        return " or ".join(f"({item})" for item in found)
    return found if isinstance(found, str) else ""
