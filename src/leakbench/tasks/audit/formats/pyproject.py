"""pyproject.toml, with the tables of Poetry, uv, PDM, Hatch and pixi; and pixi.toml."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace

from packaging.utils import canonicalize_name

from leakbench.catalog.conda_names import on_pypi
from leakbench.catalog.families import PYTHON
from leakbench.tasks.audit import conda, markers, origins, poetry, workspaces
from leakbench.tasks.audit.document import Document, as_list, table_at
from leakbench.tasks.audit.formats.requirements import Requirements, add_requirement
from leakbench.tasks.audit.inventory import (
    NOT_A_RELEASE,
    NOT_READABLE,
    Entry,
    Inventory,
    Project,
    Unread,
)

_TABLES = {"project", "tool", "dependency-groups", "build-system", "workspace"}
_A_MEMBER = "comes from a workspace that this file does not list; audit its root or its lock"


def matches(document: Document) -> bool:
    is_lock = "lock-version" in document.table  # pylock.toml may have a [tool] too
    return document.syntax == "TOML" and not is_lock and not _TABLES.isdisjoint(document.table)


def read(document: Document, inventory: Inventory) -> None:
    source, uv = document.source(), document.section("tool", "uv")
    inventory.require_python(document.section("project").get("requires-python"), source)
    with contextlib.suppress(KeyError, ValueError):  # Poetry keeps it within requires-python
        allowed = poetry.parse_range(document.section("tool", "poetry", "dependencies")[PYTHON])
        inventory.interpreters.clear()
        inventory.require_python(allowed, source)
    inventory.marker = markers.either(as_list(uv.get("environments")))
    inventory.projects += workspaces.members(document)
    _read_project(document, inventory, Project(document.path.parent, source, "", "", member=True))
    read_projects(document, inventory, sources=document)
    _override(document, inventory)
    limits = Inventory("")
    _add_all(limits, uv.get("constraint-dependencies"), document)
    inventory.limits += limits.entries
    inventory.unchecked += limits.unchecked
    inventory.narrow(limits.entries)


def read_projects(
    document: Document, inventory: Inventory, sources: Document | None = None
) -> None:
    """Reads each local project that is named, in turn. uv's `sources` hold for members too."""
    seen = {(os.path.realpath(document.path), extras) for extras in (False, True)}
    local = {_name(document)} if sources else set[str]()
    named = list(inventory.entries)
    while inventory.projects:
        project = inventory.projects.pop(0)
        files = (project.folder / name for name in ("pyproject.toml", "pixi.toml"))
        if not (file := next(filter(os.path.isfile, files), None)):
            _add_unread(project, inventory)
        elif (key := (os.path.realpath(file), project.extras)) not in seen:
            seen.add(key)
            inner, own = Document.read(file, document.reader), Inventory(str(file))
            local.add(name := _name(inner) or project.name)
            own.set_aside(project.source, name, NOT_A_RELEASE, project.text)
            _read_project(inner, own, project, sources if project.member else None)
            own.narrow([*named, *inventory.limits])
            inventory.extend(own, project.group)
    # What a project takes from its workspace is settled once that member has been read.
    inventory.unchecked = [
        one for one in inventory.unchecked if one.reason != _A_MEMBER or one.package not in local
    ]


def _add_unread(project: Project, inventory: Inventory) -> None:
    source, text = project.source, project.text
    if project.member and not os.path.isdir(project.folder):
        inventory.refuse(source, text, "is a member of the workspace, and no folder that exists")
    elif project.member or project.declared:
        inventory.hides(source, text, "has no pyproject.toml here to tell its dependencies")
    else:
        inventory.lacks_version(source, project.name, NOT_A_RELEASE, text)


def _name(document: Document) -> str:
    tables = (table_at(document.data, *keys) for keys in (["project"], ["tool", "poetry"]))
    return next((canonicalize_name(str(table["name"])) for table in tables if "name" in table), "")


def _read_project(
    document: Document, inventory: Inventory, project: Project, root: Document | None = None
) -> None:
    """A dependency is installed without its groups, and a member of a workspace with them."""
    own = Inventory(document.source())
    for group, lines in _lists(document, project):
        _add_all(own, lines, document, group)
    _poetry(document, own, project)
    keys = ("tool", "pixi") if "pixi" in document.section("tool") else ()
    if project.member:
        _pixi(document, keys, own)
    _pixi_table(document, (*keys, "package", "run-dependencies"), own, "")
    _dynamic(document, own, project)
    # An extra may name the project itself, to take in another extra.
    own.entries = [entry for entry in own.entries if entry.name != _name(document)]
    for holder in filter(None, (document, root)):
        _redirect(holder, own)
    own.projects = [replace(one, declared=True) for one in own.projects]
    document.locate_faults(own)
    inventory.extend(own)


def _lists(document: Document, project: Project) -> Iterator[tuple[str, object]]:
    """Each list of requirements, after its group. Those of the build are not installed."""
    section = document.section
    yield "", section("project").get("dependencies")
    yield "", section("tool", "flit", "metadata").get("requires")
    if project.extras:
        extras = section("tool", "flit", "metadata", "requires-extra")
        for name, lines in (extras | section("project", "optional-dependencies")).items():
            yield f"extra {name}", lines
    if project.member:
        for tool in ("uv", "rye"):
            yield "dev", section("tool", tool).get("dev-dependencies")
        yield from section("dependency-groups").items()
        yield from section("tool", "pdm", "dev-dependencies").items()
        for name in section("tool", "hatch", "envs"):
            for key in ("dependencies", "extra-dependencies"):
                yield f"hatch {name}", section("tool", "hatch", "envs", name).get(key)


def _add_all(inventory: Inventory, lines: object, document: Document, group: str = "") -> None:
    source = document.source()
    for line in as_list(lines):
        document.reader.count(source)
        if isinstance(line, str):
            add_requirement(inventory, line, source, document.path.parent, group)
        elif "include-group" not in table_at(line):  # every group is read anyway
            inventory.refuse(source, str(line), NOT_READABLE)


def _poetry(document: Document, inventory: Inventory, project: Project) -> None:
    places: dict[str, tuple[str, ...]] = {"": ("dependencies",)}
    if project.member:
        places["old dev"] = ("dev-dependencies",)
        for name in document.section("tool", "poetry", "group"):
            places[name] = ("group", name, "dependencies")
    for group, keys in places.items():
        for name, value in document.section("tool", "poetry", *keys).items():
            document.reader.count(document.source())
            if name != PYTHON and (project.extras or not table_at(value).get("optional")):
                poetry.add_dependency(inventory, name, value, document, group)


def _pixi(document: Document, keys: tuple[str, ...], inventory: Inventory, group: str = "") -> None:
    for table in ("dependencies", "host-dependencies", "build-dependencies"):
        _pixi_table(document, (*keys, table), inventory, group)
    for inner in (("pypi-dependencies",), ("pypi-options", "dependency-overrides")):
        for name, value in document.section(*keys, *inner).items():
            document.reader.count(document.source())
            poetry.add_dependency(inventory, name, value, document, group)
    for kind in ("feature", "target"):
        for name in document.section(*keys, kind):
            _pixi(document, (*keys, kind, name), inventory, f"{group} {kind} {name}")


def _pixi_table(document: Document, keys: tuple[str, ...], into: Inventory, group: str) -> None:
    source = document.source()
    for name, value in document.section(*keys).items():
        document.reader.count(source)
        if path := table_at(value).get("path"):
            like = Entry(name, "", source, group=group)
            origins.add_location(into, on_pypi(name), str(path), document.path.parent, like)
        elif table_at(value).keys() & {"git", "url"}:
            into.lacks_version(source, on_pypi(name), NOT_A_RELEASE, name)
        else:
            version = value.get("version", "*") if isinstance(value, dict) else value
            conda.add_spec(into, f"{name} {version}", source, group)


def _dynamic(document: Document, inventory: Inventory, project: Project) -> None:
    """Only setuptools says in the file where such dependencies are."""
    source, by_poetry = document.source(), bool(document.section("tool", "poetry"))
    dynamic = as_list(document.section("project").get("dynamic"))
    if document.table.keys().isdisjoint({"project", "workspace"}) and _has_setup_script(document):
        dynamic = ["dependencies"]
    setuptools = ("tool", "setuptools", "dynamic")
    places = {"dependencies": [document.section(*setuptools).get("dependencies")]}
    if project.extras:
        extras = document.section(*setuptools, "optional-dependencies")
        places["optional-dependencies"] = list(extras.values())
    for key, tables in places.items():
        files = [file for table in tables for file in as_list(table_at(table).get("file"))]
        for file in files if key in dynamic else []:
            pip = Requirements(own := Inventory(source), document)
            pip.include(str(file), source)
            pip.finish()
            inventory.extend(own, group="" if key == "dependencies" else str(file))
        if key in dynamic and not files and not by_poetry:
            reason = "are dynamic, so only the build knows them"
            if project.member or project.declared:
                inventory.hides(source, key, reason)
            else:
                inventory.lacks_version(source, "", reason, key)


def _has_setup_script(document: Document) -> bool:
    """A setup.cfg may hold nothing but a linter's settings."""
    script, settings = (document.path.with_name(name) for name in ("setup.py", "setup.cfg"))
    if os.path.isfile(script):
        return True
    return os.path.isfile(settings) and "[options" in document.reader.read(settings)


def _redirect(document: Document, inventory: Inventory) -> None:
    """Replaces each requirement that uv's sources take from elsewhere than an index."""
    source = document.source()
    for name, value in document.section("tool", "uv", "sources").items():
        asked = [entry for entry in inventory.entries if entry.name == canonicalize_name(name)]
        tables = [table for table in map(table_at, as_list(value)) if "index" not in table]
        if not asked or not tables:
            continue
        # A source with a condition leaves the index for the other machines.
        if any(table.keys().isdisjoint({"marker", "extra", "group"}) for table in tables):
            inventory.entries = [entry for entry in inventory.entries if entry not in asked]
        for table in tables:
            location = "git" not in table and (table.get("path") or table.get("url"))
            if table.get("workspace"):
                unread = Unread(source, asked[0].name, _A_MEMBER, "no-answer", asked[0].name)
                inventory.unchecked.append(unread)
            elif location:
                for like in asked:
                    origins.add_location(inventory, name, str(location), document.path.parent, like)
            else:
                inventory.lacks_version(source, name, NOT_A_RELEASE)


def _override(document: Document, inventory: Inventory) -> None:
    overrides = Inventory("")
    _add_all(overrides, document.section("tool", "uv").get("override-dependencies"), document)
    for name, value in document.section("tool", "pdm", "resolution", "overrides").items():
        joint = "==" if str(value)[:1].isdigit() else " @ " if "/" in str(value) else ""
        _add_all(overrides, f"{name}{joint}{value}", document)
    _redirect(document, overrides)
    replaced = {entry.name for entry in overrides.entries if not entry.marker}
    inventory.entries = [entry for entry in inventory.entries if entry.name not in replaced]
    inventory.extend(overrides)
