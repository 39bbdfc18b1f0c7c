"""The packages that an environment can import."""

import contextlib
import importlib.metadata
import json
import os
import re
import sys
from pathlib import Path

from packaging.utils import canonicalize_name

from leakbench.catalog.conda_names import on_pypi
from leakbench.catalog.families import PYTHON, family
from leakbench.errors import LeakbenchError
from leakbench.inputs import decode, read_limited
from leakbench.tasks.audit import conda, origins, search_path
from leakbench.tasks.audit.inventory import NOT_A_RELEASE, Inventory
from leakbench.tasks.audit.search_path import SearchPath

_SITES = ("site-packages", "dist-packages")
_UNDESCRIBED = "can be imported, but no metadata of that package tells its version"


def read_running() -> Inventory:
    inventory = Inventory(sys.prefix)
    _read_path(SearchPath(inventory, map(Path, sys.path)), inventory)
    _read_conda(Path(sys.prefix), inventory)
    inventory.run_on(".".join(map(str, sys.version_info[:3])), sys.prefix)
    return inventory


def read_environment(prefix: Path) -> Inventory:
    inventory = Inventory(str(prefix))
    if not (libraries := search_path.libraries(prefix)):
        raise LeakbenchError(
            f"{prefix} is a folder but no Python environment; name a requirements or lock file."
        )
    settings = search_path.settings_of(prefix, inventory)
    stated = _stated_python(prefix, settings or {})
    # An upgrade of Python leaves the old one's packages behind.
    current = [name for name in libraries if _series(name) == _series(stated)]
    for library in current or libraries:
        series = _series(library) or _series(stated)
        _read_path(search_path.search_path(prefix, library, series, settings, inventory), inventory)
        python = stated or _series(library)
        if python.count(".") == 1:
            base = search_path.base_of(settings, library) if settings else prefix
            python = (base and _in_header(base, library)) or python
        if python:
            inventory.run_on(python, str(prefix))
    _read_conda(prefix, inventory)
    return inventory


def _stated_python(prefix: Path, settings: dict[str, str]) -> str:
    clues = [path.name.removeprefix("python-") for path in prefix.glob("conda-meta/python-3*.json")]
    clues += [settings.get(key, "") for key in ("version", "version_info")]
    clues.append(_in_header(prefix, "") or "")  # where Windows has it
    found = re.search(r"^3\.\d+(\.\d+)?", "\n".join(clues), re.M)
    return found[0] if found else ""


def _series(text: str) -> str:
    return found[0] if (found := re.search(r"\d\.\d+", text)) else ""


def _in_header(base: Path, library: str) -> str | None:
    with contextlib.suppress(OSError, ValueError):
        header = read_limited(base / "include" / library / "patchlevel.h", 100_000).decode()
        if found := re.search(r'PY_VERSION\s+"(\d+\.\d+\.\d+)', header):
            return found[1]
    return None


def _read_conda(prefix: Path, inventory: Inventory) -> None:
    """Not every conda package has Python's metadata."""
    known = {PYTHON, *(family(entry.name) for entry in inventory.entries)}
    for record in sorted(prefix.glob("conda-meta/*.json")):
        release = conda.release_in(record.stem)
        if release and family(on_pypi(release[0])) not in known:
            conda.add_release(inventory, *release, str(prefix))
    added = {family(entry.name) for entry in inventory.entries} - known
    inventory.aside = [
        one
        for one in inventory.aside
        if family(one.package) not in added or not Path(one.source).is_relative_to(prefix)
    ]


def _read_path(path: SearchPath, inventory: Inventory) -> None:
    ahead: set[str] = set()
    real = {os.path.realpath(folder): folder for folder in path.folders[::-1]}
    for folder in path.folders:
        if real.pop(os.path.realpath(folder), None):
            ahead |= _read_folder(folder, ahead, inventory)
    for folder in path.unordered:
        _read_folder(folder, set(), inventory)


def _read_folder(folder: Path, ahead: set[str], inventory: Inventory) -> set[str]:
    """Gives the names of its packages. Two versions in one folder both count."""
    source, names = str(folder), set[str]()
    for package in importlib.metadata.distributions(path=[source]):
        place = Path(str(getattr(package, "_path", "")))
        if place.name.startswith("~"):  # what pip set aside to remove
            continue
        text = _file(package, "METADATA") or _file(package, "PKG-INFO") or _file(package, "")
        # `package.metadata` would parse each package's whole README as an e-mail.
        head = text.partition("\n\n")[0]
        name, version = (re.search(rf"^{k}: *(\S+)", head, re.M) for k in ("Name", "Version"))
        if not name or not version:
            inventory.refuse(source, place.name, "has no readable metadata; install it again")
            continue
        names.add(canonicalize_name(name[1]))
        if canonicalize_name(name[1]) not in ahead:
            inventory.add(name[1], version[1], source)
            if _is_from_source(package, place):
                inventory.set_aside(source, name[1], NOT_A_RELEASE)
    described = set(map(family, names | ahead))
    for module in _modules(folder, inventory):
        if family(called := origins.package_called(module)) not in described:
            inventory.set_aside(source, called, _UNDESCRIBED, module)
    return names


def _is_from_source(package: importlib.metadata.Distribution, place: Path) -> bool:
    """Then the code may have moved on from the version that it states."""
    if place.suffix == ".egg-info":
        return place.parent.name not in _SITES
    # conda's builds keep the address of the folder that they were built in.
    text = _file(package, "direct_url.json")
    if not text or _file(package, "INSTALLER").strip() == "conda":
        return False
    try:
        return not origins.release_in(json.loads(text)["url"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return True


def _modules(folder: Path, inventory: Inventory) -> list[str]:
    try:
        names = os.listdir(folder) if os.path.isdir(folder) else []
    except OSError as error:
        inventory.refuse(inventory.source, str(folder), f"cannot be read: {error.strerror}")
        return []
    packages = (name for name in names if os.path.isfile(folder / name / "__init__.py"))
    return sorted(name for name in packages if name.isidentifier() and name != PYTHON)


def _file(package: importlib.metadata.Distribution, name: str) -> str:
    """Not by `read_text`, which fails on a Latin-1 letter in the description."""
    try:
        data = package._path.joinpath(name).read_bytes()  # type: ignore[attr-defined]
    except (OSError, ValueError, KeyError):
        return ""
    return decode(data, errors="replace")
