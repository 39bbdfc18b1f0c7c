"""The words for dependencies that are not those of the day that they should be."""

import datetime
from collections.abc import Sequence
from typing import NamedTuple

from leakbench.catalog.lock import Request
from leakbench.environments.indexes.solver import Found, exact_versions

_MOST_NAMED = 4


class Subject(NamedTuple):
    """What sets the day."""

    name: str
    day: datetime.date | None  # None if its index does not tell


def of_dependencies(found: Sequence[Found], request: Request, of: Subject) -> list[str]:
    """Judged by what was found, whichever way led there."""
    subject, day = of
    named = exact_versions(request)
    others = [one for one in found if one.kind != "address" and one.name not in named]
    if not others:
        return []
    if day is None:
        return [f"the index gives no date for {subject}, so its dependencies are today's"]
    words = []
    if later := [one for one in others if one.uploaded and one.uploaded > day]:
        used = request.as_of or f"today, {datetime.date.today()}"
        words.append(
            f"the dependencies are as of {used}, not {day}, the day of {subject}"
            f" (newer: {_listed(later)})"
        )
    if undated := [one for one in others if not one.uploaded]:
        words.append(
            f"the index gives no date for {_listed(undated)}, which may be newer than {day}"
        )
    return words


def of_build(tools: Sequence[Found], subject: str, day: datetime.date | None) -> list[str]:
    if later := [one for one in tools if day and one.uploaded and one.uploaded > day]:
        return [f"{subject} was built with tools newer than {day}: {_listed(later)}"]
    if undated := [one for one in tools if not (day and one.uploaded)]:
        return [f"for want of dates, {subject} was built with today's {_listed(undated)}"]
    return []


def _listed(found: Sequence[Found]) -> str:
    names = ", ".join(f"{one.name} {one.version}" for one in found[:_MOST_NAMED])
    return names + f" and {len(found) - _MOST_NAMED} more" * (len(found) > _MOST_NAMED)
