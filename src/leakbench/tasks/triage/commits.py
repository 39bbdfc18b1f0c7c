"""From two neighbouring releases to the commit between them."""

from leakbench.catalog import Pin
from leakbench.environments.builds.source.git import Repository
from leakbench.measuring.workload import Limits
from leakbench.progress import Progress
from leakbench.tasks.bisect import start
from leakbench.tasks.bisect.bisection import Bisection
from leakbench.tasks.triage.request import Request
from leakbench.tasks.versions.service import Versions


def bisect_between(
    before: Pin, after: Pin, repository: Repository, request: Request, progress: Progress
) -> Bisection:
    """Records the commit in the case, if it finds one. Raises LeakbenchError."""
    first, last = (
        repository.release_commit(request.package, pin.lock.version) for pin in (before, after)
    )
    # A release is often cut on a branch of its own.
    span = f"{repository.merge_base(first, last)}..{last}"
    target = start.of_case(after.label, request.build)
    versions = Versions(Limits(0, 0))  # the case's own
    return start.bisect_range(target, span, None, repository.source, versions, True, progress)
