"""pyproject.toml, with the tables of Poetry, uv, PDM, Hatch and pixi; and pixi.toml."""

import contextlib
from collections.abc import Iterator
from typing import Any

from packaging.utils import canonicalize_name

from leakbench.results.companions import PYTHON
from leakbench.tasks.audit import conda, poetry
from leakbench.tasks.audit.document import Document, as_list, table_at
from leakbench.tasks.audit.formats.requirements import Requirements, add_requirement
from leakbench.tasks.audit.inventory import NOT_A_RELEASE, NOT_READABLE, Inventory

_TABLES = {"project", "tool", "dependency-groups", "build-system", "workspace"}


def matches(document: Document) -> bool:
    is_lock = "lock-version" in document.table  # pylock.toml may have a [tool] too
    return document.syntax == "TOML" and not is_lock and not _TABLES.isdisjoint(document.table)


def read(document: Document, inventory: Inventory) -> None:
    source, data = document.source(), document.data
    project, tool = table_at(data, "project"), table_at(data, "tool")
    inventory.require_python(project.get("requires-python"), source)
    for group, lines in _lists(document):
        _add_all(inventory, lines, document, group)
    _poetry(table_at(tool, "poetry"), document, inventory)
    _pixi(table_at(tool, "pixi") or document.table, document, inventory)
    _dynamic(document, inventory)
    # An extra may name the project itself, to take in another extra.
    own = canonicalize_name(str(project.get("name")))
    inventory.entries = [entry for entry in inventory.entries if entry.name != own]
    _uv(table_at(tool, "uv"), document, inventory)


def _lists(document: Document) -> Iterator[tuple[str, object]]:
    """Each list of requirements, after its group. Those of the build are not installed."""
    data = document.data
    yield "", table_at(data, "project").get("dependencies")
    yield "dev", table_at(data, "tool", "uv").get("dev-dependencies")
    for name, lines in table_at(data, "project", "optional-dependencies").items():
        yield f"extra {name}", lines
    yield from table_at(data, "dependency-groups").items()
    yield from table_at(data, "tool", "pdm", "dev-dependencies").items()
    for name, environment in table_at(data, "tool", "hatch", "envs").items():
        for key in ("dependencies", "extra-dependencies"):
            yield f"hatch {name}", table_at(environment).get(key)


def _add_all(inventory: Inventory, lines: object, document: Document, group: str = "") -> None:
    source = document.source()
    for line in as_list(lines):
        document.reader.count(source)
        if isinstance(line, str):
            add_requirement(inventory, line, source, group)
        elif "include-group" not in table_at(line):  # every group is read anyway
            inventory.skip(source, str(line), NOT_READABLE)


def _poetry(table: dict[str, Any], document: Document, inventory: Inventory) -> None:
    source = document.source()
    groups = {"": table_at(table, "dependencies"), "old dev": table_at(table, "dev-dependencies")}
    groups |= {
        name: table_at(table, "group", name, "dependencies") for name in table_at(table, "group")
    }
    for group, dependencies in groups.items():
        for name, value in dependencies.items():
            document.reader.count(source)
            if name != PYTHON:
                poetry.add_dependency(inventory, name, value, source, group)
                continue
            with contextlib.suppress(ValueError):  # Poetry keeps it within requires-python
                allowed = poetry.parse_range(value)
                inventory.interpreters.clear()
                inventory.require_python(allowed, source)


def _pixi(table: dict[str, Any], document: Document, inventory: Inventory, group: str = "") -> None:
    source = document.source()
    for name, value in table_at(table, "dependencies").items():
        document.reader.count(source)
        if table_at(value).keys() & {"git", "path", "url"}:
            inventory.skip(source, name, NOT_A_RELEASE)
        else:
            version = value.get("version", "*") if isinstance(value, dict) else value
            conda.add_spec(inventory, f"{name} {version}", source, group)
    for name, value in table_at(table, "pypi-dependencies").items():
        document.reader.count(source)
        poetry.add_dependency(inventory, name, value, source, group)
    for kind in ("feature", "target"):
        for name in table_at(table, kind):
            _pixi(table_at(table, kind, name), document, inventory, f"{group} {kind} {name}")


def _dynamic(document: Document, inventory: Inventory) -> None:
    """Only setuptools says in the file where such dependencies are."""
    source = document.source()
    dynamic = as_list(table_at(document.data, "project").get("dynamic"))
    setuptools = table_at(document.data, "tool", "setuptools", "dynamic")
    places = {
        "dependencies": [setuptools.get("dependencies")],
        "optional-dependencies": list(table_at(setuptools, "optional-dependencies").values()),
    }
    for key, tables in places.items():
        files = [file for table in tables for file in as_list(table_at(table).get("file"))]
        for file in files if key in dynamic else []:
            pip = Requirements(own := Inventory(source), document.reader)
            pip.line(f"-r {file}", source, document.path)
            pip.finish()
            inventory.extend(own, group="" if key == "dependencies" else str(file))
        if key in dynamic and not files and not table_at(document.data, "tool", "poetry"):
            inventory.skip(source, key, "are dynamic, so only the build knows them")


def _uv(table: dict[str, Any], document: Document, inventory: Inventory) -> None:
    overrides, limits = Inventory(""), Inventory("")
    _add_all(overrides, table.get("override-dependencies"), document)
    _add_all(limits, table.get("constraint-dependencies"), document)
    elsewhere = {
        canonicalize_name(name)
        for name, origins in table_at(table, "sources").items()
        if not any("index" in table_at(origin) for origin in as_list(origins))
    }
    named = {entry.name for entry in inventory.entries}
    for name in sorted(elsewhere & named):
        inventory.skip(document.source(), name, NOT_A_RELEASE)
    replaced = elsewhere | {entry.name for entry in overrides.entries if not entry.marker}
    inventory.entries = [entry for entry in inventory.entries if entry.name not in replaced]
    inventory.extend(overrides)
    inventory.narrow(limits.entries)
