"""Tells a commit's doing from that of the tools that built it, which move with its date."""

from dataclasses import replace

from leakbench.catalog.lock import Moved, moved
from leakbench.errors import BuildError
from leakbench.progress import Progress
from leakbench.tasks.bisect.bisection import Bisection, Retooled, Target, bisect, try_version
from leakbench.tasks.bisect.compare import like_new
from leakbench.tasks.bisect.span import Commits, commits_between


def confirm(target: Target, first: Bisection, progress: Progress) -> tuple[Target, Bisection]:
    """The answer that stands, and the target that gave it.

    If the tools differ across the boundary, the later commit is built again with those of the
    earlier. If that undoes the change, the search goes on from there, with those tools held.
    """
    span = first.span
    if not isinstance(span, Commits) or not (sides := _sides(first)):
        return target, first
    before, after = sides
    if not (tools := _moved(target, target, sides, progress)):
        return target, first
    day = span.commit(before).date
    held = target.holding(day)
    remaining = _moved(target, held, sides, progress)
    if remaining is None or remaining == tools:  # the commit insists on them
        return target, replace(first, tools=tools)
    again = try_version(held, after, f"{span.label(after)} with the tools of {day}", progress)
    old, new = first.measured[span.old].answer, first.measured[span.new].answer
    assert old and new
    changed = like_new(again.answer, old, new) if again.answer else None
    if changed is not False:
        return target, replace(first, tools=remaining if changed else tools)

    blamed = [one for one in tools if one not in remaining]
    retooled = Retooled(after, blamed, day, list(first.measured.values()))
    if after == span.new:
        second = Bisection("ends-agree", span, {after: again})
    else:
        progress.say(f"the build tools made that change; going on with those of {day}")
        second = bisect(held, commits_between(span.repository, after, span.new), progress)
    if second.outcome == "ends-agree":
        second = replace(second, outcome="build-tools")
    forced = _moved(held, held, sides, progress) if (sides := _sides(second)) else None
    return held, replace(second, span=span, retooled=retooled, tools=forced or [])


def _sides(bisection: Bisection) -> tuple[str, str] | None:
    if bisection.outcome in ("found", "range") and bisection.unchanged:
        return bisection.unchanged[0], bisection.suspects[-1]
    return None


def _moved(
    earlier: Target, later: Target, sides: tuple[str, str], progress: Progress
) -> list[Moved] | None:
    """None if a side does not build."""
    try:
        with progress.task("comparing the build tools") as own:
            return moved(earlier.tools(sides[0], own), later.tools(sides[1], own), "")
    except BuildError:
        return None
