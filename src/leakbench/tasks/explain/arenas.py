"""Where nothing leaks: whether malloc, as a program would run it, keeps what threads have freed."""

from msgspec.structs import replace

from leakbench.environments.cache import Cache
from leakbench.measuring.workload import Limits
from leakbench.progress import Progress
from leakbench.results.explanations import Finding
from leakbench.tasks.check.allocator import compare, threads_allocate
from leakbench.tasks.explain.passes import Subject
from leakbench.trace import Run
from leakbench.units import format_bytes

_MORE_STEPS = 4


def kept_by_malloc(subject: Subject, run: Run, cache: Cache, progress: Progress) -> Finding | None:
    """`run` is that of a pass in which nothing grew."""
    if not threads_allocate(run):
        return None
    start, steps = run.samples[0], _MORE_STEPS * int(run.samples[-1].counters["steps"])
    level = replace(run, steps=steps, samples=[start])
    limits = Limits(subject.budget / 3, subject.max_memory)
    found = compare(subject.python, subject.workload, level, limits, cache, progress)
    cure = next((one for one in found.settings if one.helps), None)
    if not (cure and cure.resident_bytes and found.resident_bytes):
        return None
    before, after = format_bytes(found.resident_bytes), format_bytes(cure.resident_bytes)
    arenas = "ARENA" in cure.setting
    keeps = "each thread's malloc arena keeps what was freed in it" if arenas else "it is kept"
    return Finding(
        kind="pool",
        share=min(
            1, (found.resident_bytes - cure.resident_bytes) / (found.resident_bytes - start.rss)
        ),
        what=f"Nothing leaks: the memory is freed, but {keeps} for reuse (fragmentation).",
        where=f"Under the default allocator the process grew to {before}, and with {cure.setting}"
        f" to {after}.",
        allocator="mimalloc" if "MIMALLOC" in cure.setting else "glibc's malloc",
    )
