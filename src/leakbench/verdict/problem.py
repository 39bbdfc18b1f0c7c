"""Is it the reported problem? A case's metric against its threshold."""

from dataclasses import dataclass

from leakbench.catalog.schema import Metric
from leakbench.trace import Run
from leakbench.verdict.finding import Resource, channel_growth, counter_growth
from leakbench.verdict.series import Growth

_CHANNEL_OF: dict[str, Resource] = {"retained_bytes": "memory", "fds": "fds", "threads": "threads"}


@dataclass(frozen=True)
class Reading:
    value: float
    growth: Growth | None = None  # for a rate


def read_metric(run: Run, name: str, metric: Metric) -> Reading | None:
    """None for a run that was cut short, or that lacks the counter."""
    if run.status != "ok" or not run.samples:
        return None
    counter = metric.counter or name
    if metric.take == "last":
        value = run.samples[-1].counters.get(counter)
        return None if value is None else Reading(value)
    if name in _CHANNEL_OF:
        growth: Growth | None = channel_growth(run.samples, _CHANNEL_OF[name])
    else:
        growth = counter_growth(run.samples, counter)
    return None if growth is None else Reading(growth.rate, growth)


def reproduces(reading: Reading | None, threshold: float) -> bool | None:
    """None wherever the samples allow both answers."""
    if reading is None:
        return None
    growth = reading.growth
    if growth is None:
        return reading.value >= threshold
    if growth.verdict == "growing" and growth.rate >= threshold:
        return True
    if growth.verdict == "inconclusive":
        # Whether it ever ends is open; but it was over the threshold, or under it, throughout.
        if growth.slowing and growth.low >= threshold:
            return True
        return False if growth.since and growth.high < threshold else None
    return False if growth.rate < threshold else None
