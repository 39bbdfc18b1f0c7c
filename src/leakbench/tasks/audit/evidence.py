"""What a case's current measurements say, by version of its package."""

import contextlib
from dataclasses import dataclass
from itertools import islice

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from leakbench.catalog import REPORTED, Case, Variant
from leakbench.catalog.fingerprint import variant_digest
from leakbench.catalog.lock import Lock
from leakbench.results.account import Result, load_result
from leakbench.results.measurement import Measurement
from leakbench.results.store import Store
from leakbench.tasks.audit.conditions import PYTHON, Condition, derive, family


@dataclass(frozen=True)
class Point:
    """One answer of the report's own workload."""

    version: Version
    leaks: bool
    beside: dict[str, Version]  # Python, and the packages that the pin asked for
    measurement: Measurement


@dataclass(frozen=True)
class Evidence:
    case: Case
    conditions: list[Condition]
    # One for each version, oldest first, from runs that meet the conditions.
    points: list[Point]
    # Each workaround that stopped the leak wherever it was tried, and at which versions.
    workarounds: dict[str, list[Version]]


def gather(case: Case, store: Store) -> Evidence:
    answered = _answered(case, store)
    points = [point for r in answered if _is_report(case, r.variant) and (point := _point(r))]
    leaking = [point for point in points if point.leaks]
    versions = {point.version for point in leaking}
    escaped = [point for point in points if not point.leaks and point.version in versions]
    conditions = derive([p.beside for p in leaking], [p.beside for p in escaped])
    # A run that lacked what the leak needs is no sign of a fix.
    clean = [
        point
        for point in points
        if not point.leaks
        and all(c.holds(point.beside[c.name]) for c in conditions if c.name in point.beside)
    ]
    by_version = {point.version: point for point in (*clean, *reversed(leaking))}
    ordered = [by_version[version] for version in sorted(by_version)]
    return Evidence(case, conditions, ordered, _workarounds(answered, leaking))


def _answered(case: Case, store: Store) -> list[Result]:
    """Each from the first machine that has an answer, the reference before the others.

    A stale, failed or inconclusive run has no answer, and a model's is not the library's.
    """
    machines = store.machines(case.name)
    needed = {
        name
        for name, variant in case.variants.items()
        if not variant.model and (variant.role == "workaround" or _is_report(case, variant))
    }
    answered: list[Result] = []
    for pin in case.pins:
        for variant in (variant for variant in pin.variants if variant.name in needed):
            results = (load_result(store, machine, pin, variant) for machine in machines)
            answered += islice(
                (r for r in results if r and r.measurement.reproduced is not None), 1
            )
    return answered


def _is_report(case: Case, variant: Variant) -> bool:
    """The reported run, or the same in another environment, such as a control on another Python."""
    reported = case.variants[REPORTED]
    same = variant_digest(variant) == variant_digest(reported)
    return same and variant.runtime == reported.runtime


def _point(result: Result) -> Point | None:
    lock = result.pin.lock_for(result.variant)
    package = canonicalize_name(result.pin.case.spec.package)
    try:
        version = Version(lock.version)
    except ValueError:
        return None
    beside = {name: found for name, found in _asked_for(lock).items() if name != family(package)}
    return Point(version, bool(result.measurement.reproduced), beside, result.measurement)


def _asked_for(lock: Lock) -> dict[str, Version]:
    """What the pin's author chose. The rest of a lock moves along, and would all look guilty."""
    locked, found = lock.versions(), {}
    for text in lock.request.pypi:
        with contextlib.suppress(KeyError, ValueError):
            name = canonicalize_name(Requirement(text).name)
            found[family(name)] = Version(locked[name])
    with contextlib.suppress(KeyError, ValueError):
        found[PYTHON] = Version(".".join(locked[PYTHON].split(".")[:2]))
    return found


def _workarounds(answered: list[Result], leaking: list[Point]) -> dict[str, list[Version]]:
    at = {point.measurement.pin: point.version for point in leaking}
    tried = [r for r in answered if r.variant.role == "workaround" and r.pin.name in at]
    failed = {result.variant.name for result in tried if result.measurement.reproduced}
    worked: dict[str, set[Version]] = {}
    for result in tried:
        if result.variant.name not in failed:
            worked.setdefault(result.variant.about, set()).add(at[result.pin.name])
    return {about: sorted(versions) for about, versions in worked.items()}
