"""From two neighbouring releases to the commit between them."""

from leakbench.catalog import Pin
from leakbench.environments.git import Repository
from leakbench.errors import LeakbenchError
from leakbench.progress import Progress
from leakbench.tasks.bisect import start
from leakbench.tasks.triage.request import Request


def record_commit(
    before: Pin, after: Pin, repository: Repository, request: Request, progress: Progress
) -> str | None:
    """Records the commit in the case, or says in a sentence why there is none."""
    old, new = before.lock.version, after.lock.version
    between = f"between {old} and {new}"
    try:
        first, last = (repository.release_commit(request.package, one) for one in (old, new))
        # A release is often cut on a branch of its own.
        span = f"{repository.merge_base(first, last)}..{last}"
        target = start.of_case(after.label, 0, 0, request.build)
        found = start.bisect_range(target, span, None, repository.source, False, True, progress)
    except LeakbenchError as error:
        return f"The commits {between} were not searched: {error}"
    if found.outcome in ("found", "range"):
        return None
    ends = (f"{version[:8]}: {one.text}" for version, one in list(found.measured.items())[:2])
    said = "; ".join(" ".join(text.split())[:300] for text in ends)
    return f"No commit {between} could be named ({found.outcome}). Built from source, {said}."
