"""A check on a made-up workload: the real schedule and rule, with no process and no waiting."""

from leakbench.measuring.headroom import Headroom
from leakbench.measuring.schedules import AdaptiveSchedule
from leakbench.trace import Run, Sample
from leakbench.verdict.finding import find

SAMPLING_SECONDS = 0.002


def simulate(heap, step_seconds, budget=30, max_memory=4e9, lost=0, **fields):
    """`heap` gives the live bytes after a number of steps; `lost` is a share of what it gains."""
    headroom = Headroom({"memory": max_memory})
    samples, step, clock = [], 0, 0.0
    schedule = AdaptiveSchedule(budget, headroom)
    schedule.lost_since = lambda then, now: lost * (now.heap - then.heap)
    while True:
        size = round(heap(step))
        samples.append(Sample(step, step * step_seconds, clock, heap=size, rss=size, **fields))
        headroom.note(step, {"memory": size})
        clock += SAMPLING_SECONDS
        stride = schedule.next(samples) if step else 1
        if not stride or clock >= budget + step_seconds or size > max_memory:
            run = Run(status="capped" if size > max_memory else "ok", steps=step, samples=samples)
            return find(run), run
        stride = min(stride, max(1, int((budget - clock) / step_seconds)))
        step += stride
        clock += stride * step_seconds
