"""Workloads with known answers, read from folders with a truth.json."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from leakbench.errors import LeakbenchError

Label = Literal["leak", "clean"]


@dataclass(frozen=True)
class Entry:
    group: str
    name: str
    file: Path
    truth: Label
    resource: str
    planted: float | None = None  # bytes per step
    python: str | None = None
    requirements: tuple[str, ...] = ()


class _Planted(msgspec.Struct):
    verdict: Label
    resource: str = "memory"
    bytes_per_step: float | None = None


class _Report(msgspec.Struct):
    package: str
    versions: dict[str, Label]
    python: str | None = None
    extra_requirements: list[str] = []
    resource: str = "memory"


def read_entries(folder: Path) -> list[Entry]:
    """One truth.json for a folder of NAME.py files, or one beside each workload.py."""
    folder = folder.resolve()
    entries: list[Entry] = []
    for truth in sorted([*folder.glob("truth.json"), *folder.glob("*/truth.json")]):
        read = _reported if truth.with_name("workload.py").exists() else _planted
        try:
            entries += read(folder.name, truth)
        except msgspec.MsgspecError as error:
            raise LeakbenchError(f"{truth}: {error}; docs/scoreboard.md has the format.") from error
    if not entries:
        raise LeakbenchError(f"{folder} has no truth.json, nor has any folder in it.")
    return entries


def _planted(group: str, truth: Path) -> Iterator[Entry]:
    for name, known in msgspec.json.decode(truth.read_bytes(), type=dict[str, _Planted]).items():
        file = truth.with_name(f"{name}.py")
        # These have no list of requirements, and numpy is all that they may import.
        needs = ("numpy==2.4.6",) if "numpy" in file.read_text() else ()
        yield Entry(
            group, name, file, known.verdict, known.resource, known.bytes_per_step, None, needs
        )


def _reported(group: str, truth: Path) -> Iterator[Entry]:
    report = msgspec.json.decode(truth.read_bytes(), type=_Report)
    for version, label in report.versions.items():
        needs = (f"{report.package}=={version}", *report.extra_requirements)
        name, file = f"{truth.parent.name}@{version}", truth.with_name("workload.py")
        yield Entry(group, name, file, label, report.resource, None, report.python, needs)
