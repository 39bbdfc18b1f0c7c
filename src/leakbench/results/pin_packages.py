"""The packages beside a case's own whose versions its pins were made to tell apart."""

import contextlib
from functools import lru_cache
from itertools import pairwise

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from leakbench.catalog import Case, Pin, conda_names
from leakbench.catalog.families import PYTHON, family
from leakbench.catalog.lock import Lock


def asked_for(lock: Lock) -> dict[str, str]:
    """What the pin's author chose. The rest of a lock moves along, and would all look guilty."""
    locked, found = lock.versions(), {}
    for text in lock.request.pypi:
        with contextlib.suppress(KeyError, ValueError):
            name = canonicalize_name(Requirement(text).name)
            found[family(name)] = locked[name]
    if lock.python_series:
        found[PYTHON] = lock.python_series
    return found


def same_release(before: Pin, after: Pin) -> bool:
    """Then a change between the two is not the library's doing."""
    return before.lock.version == after.lock.version


def swapped(before: Pin, after: Pin) -> dict[str, str]:
    """What `after` asks for at another version than `before`, if both hold one release."""
    if not same_release(before, after):
        return {}
    old = asked_for(before.lock)
    return {name: new for name, new in asked_for(after.lock).items() if old.get(name) != new}


def varied_versions(pin: Pin) -> dict[str, str]:
    """This pin's version of each package that its case varies under one release."""
    if not (varied := _varied(pin.case)):
        return {}
    return {name: version for name, version in asked_for(pin.lock).items() if name in varied}


@lru_cache(maxsize=64)
def _varied(case: Case) -> frozenset[str]:
    return frozenset(name for pair in pairwise(case.pins) for name in swapped(*pair))


def requirements(pin: Pin) -> list[str]:
    """What to give pip for this pin's answer; nothing for a commit, or outside Python."""
    package = canonicalize_name(pin.case.spec.package)
    wheel = package in {canonicalize_name(wheel.name) for wheel in pin.lock.pypi}
    python_package = package != PYTHON and not (pin.lock.julia or pin.lock.maven)
    if not (wheel or (python_package and conda_names.provider(pin.lock.request.conda, package))):
        return []
    versions = {package: pin.lock.version, **varied_versions(pin)}
    return [f"{name}=={version}" for name, version in versions.items() if name != PYTHON]
