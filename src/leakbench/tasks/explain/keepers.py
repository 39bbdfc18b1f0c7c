"""Native memory that one line allocates, and that a later one keeps from being freed."""

import dataclasses

from msgspec.structs import replace

from leakbench.tasks.explain.calls import call
from leakbench.tasks.explain.facts import Site
from leakbench.tasks.explain.phrases import Cause, users_line

LEAST_TO_CUT = 4096  # bytes a step; the probe's own would blur less
# Of the growth. Only if the cause and the cut each have most of it are they the same bytes.
_LEAST, _MOST = 0.8, 1.4


def with_keeper(cause: Cause, site: Site | None, whole: float) -> Cause:
    """`site` is the call before which a step can end and leave nothing; `whole` is the rate."""
    line = users_line(cause.places)
    if not site or not line:
        return cause
    if (line.file, line.line) in {(one.file, one.line) for one in (site.line, *site.later)}:
        return cause
    if cause.finding.share < _LEAST or not _LEAST < site.gained / whole < _MOST:
        return cause
    where = f"{cause.finding.where.removesuffix('.')}, but stays only after {call(site)}."
    return dataclasses.replace(cause, finding=replace(cause.finding, where=where))
