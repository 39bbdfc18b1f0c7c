"""`leakbench bisect`: from what the user named to a bisection."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from leakbench.catalog import Catalog
from leakbench.catalog.lock import Build
from leakbench.environments.builds.interpreter import Interpreter
from leakbench.environments.builds.source.git import open_repository
from leakbench.environments.cache import Cache
from leakbench.errors import LeakbenchError
from leakbench.measuring.containing import require_containment
from leakbench.measuring.workload import Workload
from leakbench.progress import Progress
from leakbench.tasks.bisect import build_tools, released
from leakbench.tasks.bisect.bisection import Bisection, Target, bisect
from leakbench.tasks.bisect.cases import CaseTarget
from leakbench.tasks.bisect.files import FileTarget
from leakbench.tasks.bisect.span import Span, commits_between, releases_between, split_range
from leakbench.tasks.versions.service import Versions
from leakbench.text import counted

MakeTarget = Callable[[Span, Versions], Target]


def of_file(workload: Workload, interpreter: Interpreter, build: Build) -> MakeTarget:
    require_containment(workload, Cache())
    return partial(FileTarget, workload, interpreter, build)


def of_case(label: str, build: Build) -> MakeTarget:
    Catalog().select([label])  # a misspelt name is refused before anything is fetched
    return partial(CaseTarget, label, build)


def bisect_range(
    make_target: MakeTarget,
    between: str,
    package: str | None,
    repo: str | None,
    versions: Versions,
    record: bool,
    progress: Progress,
) -> Bisection:
    """Over the commits of `repo`, or else the releases of `package`."""
    old, new = split_range(between)
    with versions.cache.in_use():
        with progress.task(between) as own:
            span: Span = (
                commits_between(open_repository(repo, versions.cache, own), old, new)
                if repo
                else releases_between(package or "", old, new)
            )
            target, count = make_target(span, versions), len(span.parents)
            if record and isinstance(target, CaseTarget) and not target.can_record:
                raise LeakbenchError(f"--record makes pins, and this case's are not of {package}.")
            needed = (count - 1).bit_length() + 2
            own.say(f"{counted(count, span.noun)}, about {needed} measurements{target.note}")
        first = bisect(target, span, progress)
        unlike = list(
            released.disagreements(target, first, lambda one: make_target(one, versions), progress)
        )
        target, bisection = build_tools.confirm(target, first, progress)
        bisection = replace(bisection, disagreements=unlike)
        if record and isinstance(target, CaseTarget) and bisection.outcome in ("found", "range"):
            target.record(bisection, progress)
    return bisection
