"""Where nothing leaks and yet memory fills: pages that workers copy, or that malloc keeps."""

from leakbench.environments.cache import Cache
from leakbench.progress import Progress
from leakbench.results.explanations import Finding
from leakbench.tasks.explain.calls import site_of, with_site
from leakbench.tasks.explain.facts import Copies, ResidentFacts
from leakbench.tasks.explain.passes import Subject, run_pass
from leakbench.tasks.explain.phrases import Cause
from leakbench.text import counted
from leakbench.units import format_bytes

_LEAST_COPIED = 32_000_000
_LEAST_RETURNED = 70_000_000  # malloc keeps up to 64 MiB at the top of any heap


def resident_cause(subject: Subject, steps: int, cache: Cache, progress: Progress) -> Cause | None:
    """Under the default allocator, which decides what shares a page. It takes up to `steps`.

    Raises NoAnswer when the workload does not get through them.
    """
    progress.say("looking for copied and freed pages")
    order = {"resident": steps, "channel": "faults"}
    found, _ = run_pass(subject, order, ResidentFacts, cache, progress, default_allocator=True)
    if found.copies and found.copies.copied >= _LEAST_COPIED:
        return _copied(found.copies)
    if found.returned < max(_LEAST_RETURNED, found.climb / 2):
        return None
    return Cause(
        Finding(
            kind="pool",
            share=min(1, found.returned / max(1, found.climb)),
            what="No lasting growth showed: the memory is freed, but malloc keeps its pages for"
            " reuse (fragmentation).",
            where=f"Under the default allocator the process grew by {format_bytes(found.climb)},"
            f" and malloc_trim(0) gave back {format_bytes(found.returned)}.",
            allocator="glibc's malloc",
        )
    )


def _copied(copies: Copies) -> Cause:
    finding = Finding(
        kind="pool",
        share=min(1, copies.copied / copies.climb),
        what=f"No process grows, but {format_bytes(copies.copied)} that the program shared with"
        f" {counted(copies.workers, 'forked worker')} became copies, and up to"
        f" {format_bytes(copies.shared)} more can: a shared page is copied when it is written"
        " to, and reading a Python object writes its reference count.",
        in_worker=True,
    )
    cause = with_site(finding, site_of(copies.calls), "They are copied")
    signature = [f"copies in {copies.runs}"] if copies.runs else []
    return Cause(cause.finding, signature=signature, places=cause.places)
