"""Does anything grow? The rule, applied to every channel of a run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from leakbench.trace import Run, Sample
from leakbench.verdict.series import BYTES, COUNT, Growth, Scale, Verdict, judge

Resource = Literal["memory", "fds", "threads", "gpu"]
Channel = Resource | Literal["addresses"]

_PAGES = replace(BYTES, resolution=8192)
# One more thread stack, of 8 MiB, or one more shared library is no news.
_ADDRESSES = Scale(resolution=8192, chatter=2**24, negligible=64, massive=1e9)

# Leaked threads and descriptors hold memory too, so they are named first.
_CHANNELS: dict[Channel, tuple[Callable[[Sample], float | None], Scale]] = {
    "threads": (lambda sample: sample.threads, COUNT),
    "fds": (lambda sample: sample.fds, COUNT),
    "gpu": (lambda sample: sample.device if sample.gpu is None else sample.gpu, BYTES),
    "memory": (lambda sample: sample.live, BYTES),
    "addresses": (lambda s: s.reserved if s.address_space is None else s.address_space, _ADDRESSES),
}


@dataclass(frozen=True)
class Finding:
    growth: Growth
    resource: Resource | None = None  # set when the verdict is `growing`
    channel: Channel = "memory"  # the one that `growth` describes

    @property
    def verdict(self) -> Verdict:
        return self.growth.verdict


def channel_series(samples: Sequence[Sample], channel: Channel) -> tuple[list[int], list[float]]:
    read = _CHANNELS[channel][0]
    known = [(sample.step, value) for sample in samples if (value := read(sample)) is not None]
    return [step for step, _ in known], [value for _, value in known]


def channel_growth(samples: Sequence[Sample], channel: Channel) -> Growth:
    scale = _CHANNELS[channel][1]
    paged = {(s.mapped, s.children, s.files) for s in samples if s.step >= samples[-1].step / 4}
    if channel == "memory" and len(paged) > 1:
        scale = _PAGES
    return judge(*channel_series(samples, channel), scale)


def counter_growth(samples: Sequence[Sample], name: str) -> Growth | None:
    """None when the workload does not report that counter."""
    known = [sample for sample in samples if name in sample.counters]
    if not known:
        return None
    return judge([s.step for s in known], [s.counters[name] for s in known], COUNT)


def find(run: Run) -> Finding | None:
    """None when no step was sampled."""
    if len(run.samples) < 2:
        return None
    growths = {
        channel: channel_growth(run.samples, channel)
        for channel, (read, _) in _CHANNELS.items()
        if read(run.samples[-1]) is not None
    }
    if growing := _first_growing(growths):
        return growing
    memory = growths["memory"]
    if run.status != "ok":  # cut short, it cannot show that nothing grows
        return Finding(replace(memory, verdict="inconclusive", firm=False))
    if memory.verdict != "inconclusive":
        for channel, growth in growths.items():
            if growth.verdict == "inconclusive":
                return Finding(growth, channel=channel)
    return Finding(replace(memory, firm=all(growth.firm for growth in growths.values())))


def _first_growing(growths: dict[Channel, Growth]) -> Finding | None:
    addresses = growths["addresses"]
    for channel, growth in growths.items():
        if growth.verdict != "growing":
            continue
        # Untouched mappings dwarf the small objects that stand for them.
        dwarfed = addresses.verdict == "growing" and addresses.rate > 2 * growth.rate
        if channel == "addresses" or (channel == "memory" and dwarfed):
            return Finding(addresses, "memory", "addresses")
        return Finding(growth, channel, channel)
    return None


def resident_only(samples: Sequence[Sample]) -> int:
    """How much RSS gained over what is live, where that is a lot; else 0."""
    if len(samples) < 3:
        return 0
    first, last = samples[1], samples[-1]  # the first step pages code in
    excess = last.rss - first.rss - max(0, last.live - first.live)
    return excess if excess > max(2e6, first.rss / 20, (last.live - first.live) / 2) else 0
