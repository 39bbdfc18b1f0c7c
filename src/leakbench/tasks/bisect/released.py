"""Whether the ends of a range, built from source, behave as the wheels released from them do."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from leakbench.environments.indexes.releases import Release, list_releases
from leakbench.environments.indexes.resolver_requests import same_version
from leakbench.errors import BuildError, LeakbenchError, Unanswered
from leakbench.progress import Progress
from leakbench.tasks.bisect.bisection import Bisection, Disagreement, Target, try_version
from leakbench.tasks.bisect.compare import differ
from leakbench.tasks.bisect.span import Commits, Releases


def disagreements(
    target: Target,
    bisection: Bisection,
    of_releases: Callable[[Releases], Target],
    progress: Progress,
) -> Iterator[Disagreement]:
    """A wheel is measured only if the ends agree, as the build may then be what hides the change.

    Otherwise only a case's stored results are compared.
    """
    span = bisection.span
    if not isinstance(span, Commits):
        return
    for end in (span.old, span.new):
        source = bisection.measured.get(end)
        if not (source and source.answer):
            continue
        if not (release := _release(span, end, target.package, progress)):
            continue
        version = release.version
        wheels = of_releases(Releases(version, version, {}, {version: release}))
        if bisection.outcome != "ends-agree" and not wheels.has_result(version):
            continue
        wheel = try_version(wheels, version, f"the wheel of {version}", progress)
        if wheel.answer and differ(wheel.answer, source.answer):
            tools: dict[str, str] = {}
            with suppress(BuildError), progress.task(span.label(end)) as own:
                tools = target.tools(end, own)
            yield Disagreement(source, wheel, tools)


def _release(span: Commits, commit: str, package: str, progress: Progress) -> Release | None:
    """By the commit's tags, such as v1.2 or name-1.2."""
    versions = [re.sub(r"^(.*[/@])?\D*", "", tag) for tag in span.repository.tags(commit)]
    if not (package and any(versions)):
        return None
    try:
        releases = list_releases(package)
    except Unanswered as error:
        progress.warn(f"the build was not compared with its released wheel: {error}")
        return None
    except LeakbenchError:  # it may be a package that no index has
        return None
    tagged = (one for one in releases if any(same_version(one.version, v) for v in versions))
    return next((one for one in tagged if one.pythons), None)
