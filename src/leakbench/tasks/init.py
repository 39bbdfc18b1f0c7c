"""The files that make a folder an asv project."""

import datetime
import json
import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec
import tomlkit

from leakbench.catalog import Catalog, Pin, commits
from leakbench.catalog.lock import Build
from leakbench.environments.builds.source.git import open_repository
from leakbench.environments.cache import Cache
from leakbench.errors import LeakbenchError, NotOurs
from leakbench.files import write_atomic
from leakbench.locations import bundled_root
from leakbench.progress import Progress

CONFIG = {
    "version": 1,
    "project": "leakbench",
    "plugins": [".leakbench.asvplugin"],
    "dvcs": "leakbench",
    "repo": "cases",
    "environment_type": "leakbench",
    "env_dir": ".asv/env",
    "benchmark_dir": "benchmarks",
    "results_dir": "results",
    "html_dir": "html",
}
BENCHMARKS = '''\
"""One asv benchmark class for every case."""

from leakbench.asvplugin.benchmarks import benchmark_classes

globals().update(benchmark_classes())
'''


def init_for_commits(folder: Path, label: str, repo: str, progress: Progress, build: Build) -> Pin:
    """Writes nothing unless all is in order. Returns the pin that lends its dependencies."""
    pin = Catalog().pin(label)
    commits.require_buildable(pin)
    repository = open_repository(repo, Cache(), progress)
    home = _commits_home(folder, pin, repository.source)
    _require_unedited(home / commits.SETTINGS)
    write_project(folder, _commit_links(repository.origin()))
    _write_settings(home, pin, repository.source, build)
    return pin


def write_project(folder: Path, settings: dict[str, str] | None = None) -> None:
    """Files that are there already stay as they are; another project's get a refusal."""
    config, benchmarks = folder / "asv.conf.json", folder / "benchmarks"
    others = [path for path in folder.glob("asv.conf.json*") if not _holds(path, ".asvplugin")]
    if any(benchmarks.glob("*")) and not _holds(benchmarks / "cases.py", "benchmark_classes"):
        others.append(benchmarks)
    if others:
        raise LeakbenchError(f"{others[0]} belongs to another project; choose an empty folder.")
    files = {
        config: json.dumps(CONFIG | (settings or {}), indent=4) + "\n",
        benchmarks / "cases.py": BENCHMARKS,
        benchmarks / "__init__.py": "",
    }
    for path, text in files.items():
        if not os.path.lexists(path):
            write_atomic(path, text.encode())


def _commit_links(origin: str) -> dict[str, str]:
    """For the hosts whose addresses are known."""
    pattern = r"(?:^|[/@])(github\.com|gitlab\.com|codeberg\.org)[:/]([\w./-]+?)(?:\.git)?/?$"
    if not (found := re.search(pattern, _without_secrets(origin))):
        return {}
    home = f"https://{found[1]}/{found[2]}"
    return {"project_url": home, "show_commit_url": f"{home}/commit/"}


def _commits_home(folder: Path, pin: Pin, source: str) -> Path:
    """Refuses a second repository, as asv takes a git name to mean one commit."""
    home = folder.resolve() / "cases" / f"{pin.case.name}-commits"
    catalog = Catalog([home.parent])
    for other in map(catalog.case, sorted({*catalog.commit_names} - {home.name})):
        if isinstance(other, commits.CommitCase) and other.source != _without_secrets(source):
            raise LeakbenchError(
                f"{folder} is set up for {_without_secrets(other.source)}; give that as --repo,"
                " or give each library a folder of its own."
            )
    if (home / "case.toml").exists():
        raise LeakbenchError(f"{home} is a case of its own; choose another folder.")
    return home


def _write_settings(home: Path, pin: Pin, repo: str, build: Build) -> None:
    """Paths are relative, so that a folder inside a repository works in any clone of it."""
    folder = pin.case.folder.resolve()
    beside = home.parent / folder.name
    by_name = folder == (beside if beside.exists() else bundled_root() / "cases" / folder.name)
    settings = {
        "format": commits.FORMAT,
        "case": folder.name if by_name else os.path.relpath(folder, home),
        "pin": pin.name,
        "repo": _without_secrets(repo) if commits.is_url(repo) else os.path.relpath(repo, home),
    }
    if build.is_set:
        settings["build"] = msgspec.to_builtins(build, builtin_types=[datetime.date])
    write_atomic(home / commits.SETTINGS, tomlkit.dumps(settings).encode())


def _without_secrets(url: str) -> str:
    """Later runs get the password from git's credential helper."""
    return re.sub(r"^(https?://)(?:.*@)?([^?]*).*", r"\1\2", url)


def _require_unedited(path: Path) -> None:
    """Settings with a comment or a layout of the user's are theirs."""
    if not os.path.lexists(path):
        return
    with suppress(OSError, ValueError):
        text = path.read_text(encoding="utf-8")
        settings = tomlkit.parse(text).unwrap()
        if {"format", "case", "pin", "repo"} <= settings.keys() and tomlkit.dumps(settings) == text:
            return
    raise NotOurs(path)


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and text.encode() in path.read_bytes()
