"""The frames that matter in a stack, which starts at the innermost."""

from collections.abc import Sequence
from itertools import takewhile

from leakbench.probes.leakbench_probe.inspection.answers import Place

_DISPATCHER = "torch/_ops.py"  # every operator of another package is called through it


def users_line(places: Sequence[Place]) -> Place | None:
    return next((place for place in places if place.is_users), None)


def innermost(places: Sequence[Place]) -> Place | None:
    """The innermost Python frame below the user's own; a package's, if there is one."""
    below = _below_users(places)
    return next((place for place in below if place.in_package), below[0] if below else None)


def called(places: Sequence[Place]) -> Place | None:
    """The function that the user's line calls."""
    return next(reversed(_below_users(places)), None) if users_line(places) else None


def _below_users(places: Sequence[Place]) -> list[Place]:
    python = (place for place in places if not place.native and place.file != _DISPATCHER)
    return list(takewhile(lambda place: not place.is_users, python))
