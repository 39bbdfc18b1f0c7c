"""uv.lock, poetry.lock, pdm.lock and pylock.toml."""

import contextlib
from typing import Any

from packaging.utils import canonicalize_name

from leakbench.errors import LeakbenchError
from leakbench.tasks.audit import poetry
from leakbench.tasks.audit.document import Document, as_list, table_at
from leakbench.tasks.audit.inventory import NOT_A_RELEASE, Inventory

_KEYS = {"lock-version", "metadata", "requires-python", "package"}


def matches(document: Document) -> bool:
    return document.syntax == "TOML" and not _KEYS.isdisjoint(document.table)


def read(document: Document, inventory: Inventory) -> None:
    table, source = document.table, document.source()
    if str(table.get("lock-version", 1)).split(".")[0] != "1":
        raise LeakbenchError(f"{source}: lock-version is not 1.x; upgrade leakbench.")
    metadata = table_at(table, "metadata")
    inventory.require_python(table.get("requires-python"), source)
    for target in as_list(metadata.get("targets")):  # PDM
        inventory.require_python(table_at(target).get("requires_python"), source)
    if "python-versions" in metadata:
        with contextlib.suppress(ValueError):
            inventory.require_python(poetry.parse_range(metadata["python-versions"]), source)
    packages = list(document.tables("packages" if "lock-version" in table else "package"))
    for package in packages:
        name, origin = package.get("name"), _origin(package)
        if origin == "release":
            inventory.add(name, package.get("version"), source, _marker(package))
        elif origin == "source":
            inventory.skip(source, str(name), NOT_A_RELEASE)
    if missing := _missing(table, packages):
        inventory.lacks(missing)


def _missing(table: dict[str, Any], packages: list[dict[str, Any]]) -> str | None:
    """A lock that was cut between two lines is still valid TOML."""
    if "metadata" not in table and any("python-versions" in package for package in packages):
        return "the [metadata] that Poetry ends with"
    origins = {key for package in packages for key in table_at(package, "source")}
    has_files = any(package.keys() & {"wheels", "sdist"} for package in packages)
    # uv locks the project too, or else, as for a script, starts with a manifest.
    from_uv = has_files and "registry" in origins and "manifest" not in table
    if from_uv and origins.isdisjoint({"editable", "virtual"}):
        return "its own project"
    lists = [
        *(package.get("dependencies") for package in packages),
        *(
            group
            for package in packages
            for key in ("optional-dependencies", "dev-dependencies")
            for group in table_at(package, key).values()
        ),
    ]
    # uv and pylock.toml name each dependency in a table.
    items = (table_at(item) for one in lists if isinstance(one, list) for item in one)
    needed = [item["name"] for item in items if "name" in item]
    needed += as_list(table_at(table, "manifest").get("members"))
    held = {canonicalize_name(str(package.get("name"))) for package in packages}
    return min({canonicalize_name(str(name)) for name in needed} - held, default=None)


def _origin(package: dict[str, Any]) -> str:
    """A `release`, some other `source`, or the `project` that the lock belongs to."""
    source = package.get("source", {})
    if not isinstance(source, dict):
        return "source"
    directory = package.get("directory", {})
    here = directory.get("path") if isinstance(directory, dict) else None
    if "." in (source.get("virtual"), source.get("editable"), package.get("path"), here):
        return "project"
    keys = {*source, *package, str(source.get("type"))}
    built = keys & {"git", "vcs", "directory", "editable", "virtual"} or "path" in package
    return "source" if built else "release"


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
