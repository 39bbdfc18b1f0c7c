"""Memory that climbs without a leak: what the default allocator keeps, and which setting helps."""

import statistics
from dataclasses import replace

from msgspec import Struct

from leakbench.environments.cache import Cache
from leakbench.measuring.entry import Environment, measure
from leakbench.measuring.schedules import FixedSchedule
from leakbench.measuring.workload import Limits, Workload
from leakbench.progress import Progress
from leakbench.trace import Run, Sample, Status

# Tried in this order: fewer arenas for threads; large blocks straight from the kernel, at a size
# that glibc may not raise; and no delay in the allocator of Arrow and others.
_SETTINGS = {
    "MALLOC_ARENA_MAX": "2",
    "MALLOC_MMAP_THRESHOLD_": "131072",
    "MIMALLOC_PURGE_DELAY": "0",
}
_WORTH_MENDING = 32_000_000
# Each thread's arena keeps about as much as a step needs at once, so small steps cannot matter.
_LARGE_STEP = 4_000_000
_BUSY = 0.1  # of the steps' time


class Setting(Struct, frozen=True):
    """The fields here and below are keys of `--json`."""

    setting: str
    status: Status
    steps: int
    resident_bytes: int | None
    helps: bool


class Comparison(Struct, frozen=True, kw_only=True):
    status: Status
    reason: str | None
    steps: int
    peak_bytes: int | None
    resident_bytes: int | None  # at the end
    climbs: bool
    settings: list[Setting] = []


def threads_allocate(run: Run) -> bool:
    if run.status != "ok" or run.peak is None:
        return False
    first, last = run.samples[0], run.samples[-1]
    return run.thread_seconds > _BUSY * last.seconds and run.peak - first.rss > _LARGE_STEP


def compare(
    environment: Environment,
    workload: Workload,
    counted: Run,
    limits: Limits,
    cache: Cache,
    progress: Progress,
) -> Comparison:
    """`counted` is the check's own run, which gives the steps and the bytes that are in use."""

    def run(steps: int, env: dict[str, str]) -> Run:
        default = replace(workload, default_allocator=True, env={**workload.env, **env})
        schedule = FixedSchedule(steps, open_ended=True)
        return measure(environment, default, schedule, limits, cache, progress).run

    def kept(samples: list[Sample]) -> int:
        """Resident memory gained, beyond what the same steps have in use."""
        in_use = [one.live for one in counted.samples if one.step <= samples[-1].step]
        return _resident(samples) - samples[0].rss - max(0, in_use[-1] - in_use[0])

    progress.say("running it under the default allocator")
    default = run(counted.steps, {})
    climbs = len(default.samples) > 1 and kept(default.samples) >= _WORTH_MENDING
    tried = []
    for name, value in _SETTINGS.items() if climbs else ():
        progress.say(f"trying {name}={value}")
        other = run(_steps_to_climb(default.samples), {name: value})
        helps, resident = False, None
        if other.status == "ok":
            same_steps = [one for one in default.samples if one.step <= other.steps]
            helps = kept(other.samples) <= kept(same_steps) / 2 >= _WORTH_MENDING / 2
            resident = _resident(other.samples)
        tried.append(Setting(f"{name}={value}", other.status, other.steps, resident, helps))
        if helps:
            break
    return Comparison(
        status=default.status,
        reason=default.reason,
        steps=default.steps,
        peak_bytes=default.peak,
        resident_bytes=_resident(default.samples) if default.samples else None,
        climbs=climbs,
        settings=tried,
    )


def _steps_to_climb(samples: list[Sample]) -> int:
    """Twice those by which most of the climb was over: a setting needs no more to show."""
    most = samples[0].rss + 0.75 * (_resident(samples) - samples[0].rss)
    return min(samples[-1].step, max(8, 2 * next(one.step for one in samples if one.rss >= most)))


def _resident(samples: list[Sample]) -> int:
    return statistics.median_low(sample.rss for sample in samples[-3:])
