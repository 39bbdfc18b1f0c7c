"""Does anything grow? The rule, applied to every channel of a run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from leakbench.trace import Run, Sample
from leakbench.verdict.series import Growth, Verdict, judge

Resource = Literal["memory", "fds", "threads", "gpu"]

# Leaked threads and descriptors hold memory too, so they are named first.
_CHANNELS: dict[Resource, tuple[Callable[[Sample], float | None], float]] = {
    "threads": (lambda sample: sample.threads, 4),
    "fds": (lambda sample: sample.fds, 4),
    "gpu": (lambda sample: sample.device if sample.gpu is None else sample.gpu, 4096),
    "memory": (lambda sample: sample.live, 4096),
}


@dataclass(frozen=True)
class Finding:
    growth: Growth
    resource: Resource | None = None  # set when the verdict is `growing`

    @property
    def verdict(self) -> Verdict:
        return self.growth.verdict


def channel_growth(samples: Sequence[Sample], resource: Resource) -> Growth:
    read, resolution = _CHANNELS[resource]
    known = [(sample.step, value) for sample in samples if (value := read(sample)) is not None]
    return judge([step for step, _ in known], [value for _, value in known], resolution)


def counter_growth(samples: Sequence[Sample], name: str) -> Growth | None:
    """None when the workload does not report that counter."""
    known = [sample for sample in samples if name in sample.counters]
    if not known:
        return None
    return judge([s.step for s in known], [s.counters[name] for s in known], resolution=2)


def find(run: Run) -> Finding | None:
    """None when no step was sampled."""
    if len(run.samples) < 2:
        return None
    growths = {resource: channel_growth(run.samples, resource) for resource in _CHANNELS}
    for resource, growth in growths.items():
        if growth.verdict == "growing":
            return Finding(growth, resource)
    memory = growths["memory"]
    if run.status != "ok":  # cut short, it cannot show that nothing grows
        return Finding(Growth("inconclusive", memory.rate, memory.low, memory.high))
    return Finding(memory)
