"""Where nothing leaks: whether malloc, as a program would run it, keeps what threads have freed."""

from dataclasses import replace

from leakbench.environments.cache import Cache
from leakbench.measuring.entry import measure
from leakbench.measuring.schedules import FixedSchedule
from leakbench.measuring.workload import Limits
from leakbench.progress import Progress
from leakbench.results.explanations import Finding
from leakbench.tasks.explain.passes import Subject
from leakbench.trace import Run
from leakbench.units import format_bytes

_NAME, _VALUE = "MALLOC_ARENA_MAX", "2"
_MORE_STEPS = 4
_BUSY = 0.1  # of the pass's time, in threads other than the main one
_WORTH_TELLING = 32_000_000


def kept_by_malloc(subject: Subject, run: Run, cache: Cache, progress: Progress) -> Finding | None:
    """`run` is that of a pass in which nothing grew."""
    if run.thread_seconds <= _BUSY * run.samples[-1].seconds:
        return None

    def plain_run(steps: int, env: dict[str, str]) -> Run:
        own = subject.workload
        workload = replace(own, default_allocator=True, env={**own.env, **env})
        schedule = FixedSchedule(steps, open_ended=True)
        limits = Limits(subject.budget / 3, subject.max_memory)
        return measure(subject.python, workload, schedule, limits, cache, progress).run

    progress.say("running it under the default allocator")
    default = plain_run(_MORE_STEPS * int(run.samples[-1].counters["steps"]), {})
    if default.status != "ok" or default.samples[-1].rss - default.samples[0].rss < _WORTH_TELLING:
        return None
    progress.say(f"trying {_NAME}={_VALUE}")
    fewer = plain_run(default.steps, {_NAME: _VALUE})
    if fewer.status != "ok":
        return None
    before = [sample.rss for sample in default.samples if sample.step <= fewer.steps][-1]
    after, climb = fewer.samples[-1].rss, before - default.samples[0].rss
    if climb < _WORTH_TELLING or before - after < climb / 2:
        return None
    return Finding(
        kind="pool",
        share=min(1, (before - after) / climb),
        what="Nothing leaks: the memory is freed, but each thread's malloc arena keeps what was"
        " freed in it for reuse (fragmentation).",
        where=f"Under the default allocator the process grew to {format_bytes(before)}, and with"
        f" {_NAME}={_VALUE} to {format_bytes(after)}.",
        allocator="glibc's malloc",
    )
