"""What pip, uv, conda, mamba and pixi list as JSON, and the reports of `pip inspect`."""

from leakbench.tasks.audit import conda
from leakbench.tasks.audit.document import Document, table_at
from leakbench.tasks.audit.inventory import NOT_READABLE, Inventory


def matches(document: Document) -> bool:
    return document.syntax == "JSON" and _packages(document) is not None


def read(document: Document, inventory: Inventory) -> None:
    source = document.source()
    if python := table_at(document.data, "environment").get("python_full_version"):
        inventory.run_on(str(python), source)
    for item in _packages(document) or []:
        # pipdeptree and `pip inspect` have the name one level down.
        row = table_at(item, "metadata") or table_at(item, "package") or table_at(item)
        name = row.get("name") or row.get("package_name")
        version = row.get("version") or row.get("installed_version")
        build = row.get("build_string") or row.get("build")
        if isinstance(item, str) and (release := conda.release_in(item)):
            conda.add_release(inventory, *release, source)
        elif not name:
            inventory.skip(source, str(item), NOT_READABLE)
        elif (build or "channel" in row) and row.get("kind") != "pypi":
            conda.add_release(inventory, name, version, build, source)
        else:
            inventory.add(name, version, source)


def _packages(document: Document) -> list[object] | None:
    places = (document.data, *map(document.table.get, ("packages", "installed", "install")))
    return next((place for place in places if isinstance(place, list)), None)
