"""What a case's current measurements say, by version of its package."""

import contextlib
from dataclasses import dataclass

from packaging.utils import canonicalize_name
from packaging.version import Version

from leakbench import wording
from leakbench.catalog import REPORTED, Case, Variant
from leakbench.catalog.families import family
from leakbench.catalog.fingerprint import variant_digest
from leakbench.catalog.lock import Lock
from leakbench.results.account import Account, Cell, Track
from leakbench.results.culprits import Culprit, culprits
from leakbench.results.pin_packages import asked_for
from leakbench.tasks.audit.conditions import Condition, derive


@dataclass(frozen=True)
class VersionRun:
    """One run of the report's own workload, with or without an answer."""

    version: Version
    beside: dict[str, Version]  # Python, and the packages that the pin asked for
    cell: Cell
    reduced: bool  # a smaller leak is a leak still

    @property
    def leaks(self) -> bool | None:
        """None also where it was clean on one machine and not on another."""
        if self.reduced:
            return True
        return None if self.cell.disagreeing and not self.cell.answer else self.cell.answer


@dataclass(frozen=True)
class Evidence:
    case: Case
    conditions: list[Condition]
    # What may be conditions, had the runs that would show it given an answer.
    doubts: list[Condition]
    # One for each version, oldest first, from runs that meet the conditions.
    points: list[VersionRun]
    # Each workaround that stopped the leak wherever it was tried, and at which versions.
    cures: list[tuple[Variant, list[Version]]]
    commits: list[Culprit]
    caveats: list[str]  # what speaks against the fix


def is_python_case(case: Case) -> bool:
    """A Scala or Julia library can share its name with a Python package."""
    return case.variants[REPORTED].is_python


def is_python_leak(case: Case) -> bool:
    return is_python_case(case) and case.spec.problem.kind == "leak"


def gather(account: Account) -> Evidence:
    case = account.case
    tracks = [track for track in account.tracks.values() if _is_report(case, track.variant)]
    points = [point for track in tracks for cell in track.cells if (point := _point(track, cell))]
    leaking = [point for point in points if point.leaks]

    def separating(answer: bool | None) -> list[Condition]:
        versions = {point.version for point in leaking}
        others = [p.beside for p in points if p.leaks is answer and p.version in versions]
        return derive([point.beside for point in leaking], others)

    conditions = separating(False)
    # A run that lacked what the leak needs is no sign of a fix.
    telling = [
        point
        for point in points
        if all(c.holds(point.beside[c.name]) for c in conditions if c.name in point.beside)
    ]
    clean = [point for point in telling if point.leaks is False]
    unknown = [
        point
        for point in points
        if point.leaks is None
        and point.cell.variant.name == REPORTED
        and all(
            c.holds(point.beside[c.name]) is not False for c in conditions if c.name in point.beside
        )
    ]
    # Of one version's runs, a leak counts first, then a missing answer.
    by_version = {point.version: point for point in (*clean, *unknown, *reversed(leaking))}
    at = {point.cell.pin: point.version for point in leaking}
    cures = [
        (case.variants[name], sorted({at[pin] for pin in pins if pin in at}))
        for name, pins in account.cures.items()
        if not at.keys().isdisjoint(pins)
    ]
    ordered = [by_version[version] for version in sorted(by_version)]
    caveats = [
        f"In one setting, {cell.pin.name} still reproduces it. {cell.variant.about}"
        for cell in account.relapses
    ]
    caveats += wording.only_reduced(account.reported)
    return Evidence(case, conditions, separating(None), ordered, cures, culprits(account), caveats)


def _is_report(case: Case, variant: Variant) -> bool:
    """The reported run, or the same in another environment, such as a control on another Python."""
    reported = case.variants[REPORTED]
    same = variant_digest(variant) == variant_digest(reported)
    return same and not variant.model and variant.runtime == reported.runtime


def _point(track: Track, cell: Cell) -> VersionRun | None:
    lock = cell.pin.lock_for(cell.variant)
    package = canonicalize_name(cell.pin.case.spec.package)
    try:
        version = Version(lock.version)
    except ValueError:
        return None
    beside = {name: found for name, found in _asked_for(lock).items() if name != family(package)}
    return VersionRun(version, beside, cell, cell in track.reduced)


def _asked_for(lock: Lock) -> dict[str, Version]:
    found = {}
    for name, version in asked_for(lock).items():
        with contextlib.suppress(ValueError):
            found[name] = Version(version)
    return found
