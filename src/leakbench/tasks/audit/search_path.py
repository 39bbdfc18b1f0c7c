"""Where an environment's Python looks for packages. Its files are read, and none is run."""

import ast
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from leakbench.inputs import decode, read_limited
from leakbench.tasks.audit.inventory import Inventory

_MOST_BYTES = 1_000_000
_ADDS_A_FOLDER = re.compile(r"\baddsitedir\b|\bsys\.path\b")


def libraries(prefix: Path) -> list[str]:
    """Such as python3.12, for each Python that has packages here; Lib on Windows."""
    found = [*prefix.glob("lib*/py*[0-9]*/site-packages")]
    found += prefix.glob("lib/python3.*/os.py")  # Debian's own has no site-packages
    names = {path.parent.resolve().name for path in found}  # conda links python3.1 to the real one
    return sorted(names) + ["Lib"] * (prefix / "Lib/site-packages").is_dir()


def settings_of(prefix: Path, inventory: Inventory) -> dict[str, str] | None:
    """A virtual environment's; None for any other."""
    if not os.path.lexists(file := prefix / "pyvenv.cfg"):
        return None
    pairs = (line.partition("=") for line in _text(file, inventory).splitlines())
    return {key.strip().lower(): value.strip() for key, _, value in pairs}


def base_of(settings: dict[str, str], library: str) -> Path | None:
    """The installation that a virtual environment was made from, if it is on this machine."""
    if not (home := Path(settings.get("home", ""))).is_absolute():
        return None
    programs = (home / name for name in (library, "python3", "python"))
    linked = [Path(os.path.realpath(one)).parent.parent for one in programs if os.path.isfile(one)]
    prefixes = [*linked[:1], home.parent, home]
    inside = "Lib" if library == "Lib" else f"lib*/{library}"
    return next((prefix for prefix in prefixes if any(prefix.glob(inside))), None)


def search_path(
    prefix: Path, library: str, series: str, settings: dict[str, str] | None, inventory: Inventory
) -> "SearchPath":
    """In the order of Python's own `site`. `series` is such as 3.12, or empty if unknown."""
    sites = _sites(prefix, library)
    if settings is None:
        sites = [*_user_sites(prefix, library, series), *sites]
    elif (shared := settings.get("include-system-site-packages")) is None or (
        shared.lower() == "true"
    ):
        if base := base_of(settings, library):
            sites += [*_user_sites(base, library, series), *_sites(base, library)]
        elif shared:
            reason = "lends this environment its packages, and is not on this machine"
            inventory.hides(str(prefix / "pyvenv.cfg"), settings.get("home", "Python"), reason)
    path = SearchPath(inventory)
    for site in sites:
        path.site(site, path.folders)
    return path


def _sites(prefix: Path, library: str) -> list[Path]:
    if library == "Lib":
        return [prefix / "Lib/site-packages"]
    if (prefix / "lib/python3/dist-packages").is_dir():  # Debian
        names = [f"local/lib/{library}", "lib/python3", f"lib/{library}"]
        ours = [prefix / name / "dist-packages" for name in names]
        return [*ours, prefix / "lib" / library / "site-packages"]
    # Fedora's pip installs under local/.
    names = ["local/lib64", "local/lib"] if (prefix / "lib64" / library).is_dir() else []
    return [prefix / name / library / "site-packages" for name in (*names, "lib64", "lib")]


def _user_sites(prefix: Path, library: str, series: str) -> list[Path]:
    if os.environ.get("PYTHONNOUSERSITE"):
        return []
    chosen = os.environ.get("PYTHONUSERBASE")
    if library == "Lib":
        base = Path(chosen or os.path.expanduser(f"{os.environ.get('APPDATA') or '~'}/Python"))
        return sorted(base.glob(f"Python{series.replace('.', '') or 3}*/site-packages"))
    if _is_framework(prefix):
        base = Path(chosen or os.path.expanduser(f"~/Library/Python/{series}"))
        return [base / "lib/python/site-packages"]
    return [Path(chosen or os.path.expanduser("~/.local"), "lib", library, "site-packages")]


def _is_framework(prefix: Path) -> bool:
    """On macOS: python.org's, Apple's and Homebrew's, but not conda's or uv's."""
    inside = any(part.endswith(".framework") for part in prefix.resolve().parts)
    return inside or (prefix / "Frameworks/Python.framework").is_dir()


class SearchPath:
    def __init__(self, inventory: Inventory, folders: Iterable[Path] = ()) -> None:
        self.folders = list(folders)  # the first that has a package wins
        self.unordered: list[Path] = []  # code decides where these come
        self._inventory = inventory
        self._sites: set[str] = set()

    def site(self, folder: Path, into: list[Path]) -> None:
        """The folder, and then what its .pth files add."""
        if not os.path.isdir(folder) or (real := os.path.realpath(folder)) in self._sites:
            return
        self._sites.add(real)
        into.append(folder)
        for file in sorted(folder.glob("*.pth")):
            self._pth(file, into)
        for file in sorted(folder.glob("*.egg-link")):
            lines = _text(file, self._inventory).splitlines()
            self.unordered += [folder / line.strip() for line in lines[:1]]
        if (file := folder / "sitecustomize.py").is_file():
            self._code(_text(file, self._inventory), str(file), into)

    def _pth(self, file: Path, into: list[Path]) -> None:
        text = _text(file, self._inventory)
        # easy_install's two lines of code move the paths between them to the front.
        moved = "__egginsert" in text
        for number, line in enumerate(text.splitlines(), 1):
            if line.startswith(("import ", "import\t")):
                if not (moved and "__plen" in line):
                    self._code(line, f"{file}:{number}", into)
            elif line.strip() and not line.startswith("#"):
                (self.unordered if moved else into).append(file.parent / line.rstrip())

    def _code(self, code: str, source: str, into: list[Path]) -> None:
        """Follows the calls that spell out their folder."""
        uses = len(_ADDS_A_FOLDER.findall(code))
        for function, folder in _calls(code) if uses else ():
            uses -= 1
            if function.endswith("addsitedir"):
                self.site(folder, into)
            else:
                (into if function.endswith("append") else self.unordered).append(folder)
        if uses > 0:
            reason = "runs code that changes sys.path; audit the output of `pip list` instead"
            self._inventory.hides(source, code.strip().partition("\n")[0], reason)


def _calls(code: str) -> Iterator[tuple[str, Path]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
        functions = [ast.unparse(call.func) for call in calls]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for function, call in zip(functions, calls, strict=True):
        if re.fullmatch(r"(.*\.)?addsitedir|sys\.path\.(append|insert)", function) and call.args:
            last = call.args[-1]
            if isinstance(last, ast.Constant) and os.path.isabs(folder := str(last.value)):
                yield function, Path(folder)


def _text(file: Path, inventory: Inventory) -> str:
    try:
        if not file.is_file():
            return ""
        return decode(read_limited(file, _MOST_BYTES), "surrogateescape")
    except (OSError, ValueError) as error:
        inventory.refuse(str(file.parent), file.name, f"cannot be read: {error}")
        return ""
