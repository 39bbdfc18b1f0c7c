"""The places where the answer changes, and whether the library or another package changed it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from leakbench import wording
from leakbench.catalog.families import PYTHON
from leakbench.catalog.lock import Lock, Moved, moved
from leakbench.environments.indexes.releases import Release
from leakbench.tasks.triage import search
from leakbench.tasks.triage.request import TriedRelease
from leakbench.text import counted

_UNLIKE = 2  # times the rate


def unlike(one: TriedRelease, other: TriedRelease) -> bool:
    """Whether both leak, at rates too far apart for one cause."""
    low, high = sorted([one.figure, other.figure])
    return bool(one.reproduced and other.reproduced) and high > _UNLIKE * low


def boundaries(measured: Sequence[TriedRelease]) -> list[tuple[TriedRelease, TriedRelease]]:
    answers = dict(enumerate(one.reproduced for one in measured))
    return [(measured[low], measured[high]) for low, high in search.changes(answers)]


def cross_checked(
    measured: list[TriedRelease], measure_like: Callable[[Release, Lock], TriedRelease]
) -> list[TriedRelease]:
    """Runs each leaking side with the packages of its clean neighbour, where those differ.

    If it is clean with them, they made the change. That run then takes the neighbour's place, and
    older releases that were clean with them say nothing.
    """
    confirmed = []
    for old, later in boundaries(measured):
        leaking, clean = (old, later) if old.reproduced else (later, old)
        if not (clean.lock and others(old, later) and leaking in measured):
            continue
        crossed = measure_like(leaking.release, clean.lock)
        if crossed.reproduced and not others(crossed, clean):
            confirmed.append(leaking)
        if crossed.reproduced is not False or not (differing := others(crossed, leaking)):
            continue
        at, first = measured.index(leaking), differing[0]
        named = {True: first.after, False: first.before}
        pair = [
            replace(one, name=f"{one.release.version}-{first.name}{named[one is leaking] or '0'}")
            for one in (crossed, leaking)
        ]
        if leaking is old:
            measured = [*measured[:at], *pair[::-1], *measured[at + 1 :]]
        else:
            before = [index for index, one in enumerate(measured[:at]) if one.reproduced]
            measured = [*measured[: max(before, default=-2) + 2], *pair, *measured[at + 1 :]]
    return [replace(one, crossed=one in confirmed) for one in measured]


def others(one: TriedRelease, other: TriedRelease) -> list[Moved]:
    """Python's minor version first, then the other wheels that differ."""
    if not (one.lock and other.lock):
        return []
    before, after = (
        {wheel.name: wheel.version for wheel in lock.pypi} | {PYTHON: lock.python_series}
        for lock in (one.lock, other.lock)
    )
    found = moved(before, after, one.release.package)
    return sorted(found, key=lambda change: (change.name != PYTHON, None in change))


def doubts(measured: Sequence[TriedRelease], releases: list[Release]) -> list[str]:
    found = []
    answered = [one for one in measured if one.reproduced is not None]
    for old, later in boundaries(measured):
        pair = f"{old.label} and {later.label}"
        if between := releases[releases.index(old.release) + 1 : releases.index(later.release)]:
            listed = wording.listed([release.version for release in between])
            found.append(f"The change between {pair} may lie in {listed}, which gave no answer.")
        settled = old.release == later.release or old.crossed or later.crossed
        if (differing := others(old, later)) and not settled:
            listed = ", ".join(map(str, differing))
            found.append(f"Other packages differ between {pair}, and may be the cause: {listed}.")
    found += [
        f"{old.label} and {later.label} leak at very different rates, and may have different leaks."
        for old, later in pairwise(answered)
        if unlike(old, later)
    ]
    first = next((one for one in answered if one.reproduced), None)
    if first and first.release == answered[0].release and (older := releases.index(first.release)):
        why = (
            "Those that were tried gave no answer."
            if measured[0].release != first.release
            else "None of them has a wheel for Python 3.8 or later."
        )
        found.append(
            f"Where it starts: {first.release.version} leaks, and has"
            f" {counted(older, 'release')} before it. {why}"
        )
    if not answered or answered[-1].release != releases[-1]:
        found.append(f"The newest release, {releases[-1].version}, gave no answer.")
    growing = (one for one in answered if not one.reproduced and one.outcome.grows)
    if smaller := [one.label for one in growing]:
        found.append(f"Something still grows in {wording.listed(smaller)}, below the threshold.")
    return found
