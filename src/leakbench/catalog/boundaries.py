"""The commits on either side of a change, which `bisect --record` notes in locks/commits.json."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from leakbench.catalog import tomlfile
from leakbench.catalog.case import Case, Pin
from leakbench.catalog.commits import Commit, commit_pin
from leakbench.catalog.lock import Build
from leakbench.catalog.schema import Table
from leakbench.errors import LeakbenchError
from leakbench.files import write_atomic
from leakbench.inputs import read_json

FORMAT = 1


class Boundary(Table, frozen=True):
    pin: str  # whose dependencies the commits ran on
    commits: list[Commit]  # oldest first, with none left out
    build: Build = msgspec.field(default_factory=Build)


class _File(Table, frozen=True):
    format: int
    boundaries: list[Boundary]


def boundary_pins(case: Case) -> list[list[Pin]]:
    """They name no repository, so they can be read but not built."""
    return [
        [commit_pin(case, case.pin(one.pin), "", commit, one.build) for commit in one.commits]
        for one in _read(case)
    ]


def add_boundary(case: Case, pin: str, commits: Sequence[Commit], build: Build) -> None:
    """It replaces any that shares a commit with it."""
    kept = [one for one in _read(case) if set(one.commits).isdisjoint(commits)]
    new = Boundary(pin, list(commits), build)
    every = sorted([*kept, new], key=lambda one: one.commits[-1].date)
    text = msgspec.json.format(msgspec.json.encode(_File(FORMAT, every)))
    write_atomic(_path(case), text + b"\n")


def _path(case: Case) -> Path:
    return case.home / "locks/commits.json"


def _read(case: Case) -> list[Boundary]:
    path = _path(case)
    if not path.exists():
        return []
    try:
        file = msgspec.json.decode(read_json(path, tomlfile.MAX_BYTES), type=_File)
    except (OSError, ValueError, msgspec.MsgspecError) as error:
        raise LeakbenchError(f"{path} is damaged ({error}); delete it and bisect again.") from error
    if file.format != FORMAT:
        raise LeakbenchError(f"{path} has format {file.format}; upgrade leakbench.")
    return file.boundaries
