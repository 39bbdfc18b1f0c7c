"""What the rule found in a run, in the terms that the passes need. Nothing here judges a series."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Final

from msgspec.structs import replace

from leakbench.measuring.inspecting import MAIN
from leakbench.measuring.schedules import PLENTY_OF_BYTES, PLENTY_OF_STEPS
from leakbench.probes.leakbench_probe.inspection.answers import Figure
from leakbench.results.outcome import Outcome, outcome_of
from leakbench.trace import Run, Sample
from leakbench.verdict.finding import (
    PARTS,
    Channel,
    Finding,
    channel_growth,
    channel_series,
    find,
    judged_samples,
)

Part = tuple[int, Figure]  # of one process

_FIGURES: dict[Channel, Figure] = {
    "threads": "threads", "fds": "fds", "references": "references", "shm": "shm",
    "address_space": "addresses", **dict.fromkeys(("memory", *PARTS), "memory"),
}  # fmt: skip
_OWN: Final = ("heap", "mapped", "files")
_BESIDE: tuple[Channel, ...] = ("threads", "fds", "gpu", "shm", "memory", "references")
# A pass needs no more steps than gain this much, or than take this share of the budget.
_PLENTY = {"memory": PLENTY_OF_BYTES, "shm": PLENTY_OF_BYTES, "addresses": 16e9}
_PLENTY_OF_THINGS, _PLENTY_OF_TIME = 160, 1 / 10
_FEWEST_STEPS, _MOST_TIME = 8, 1 / 2
_SAME_RATE = 0.15


@dataclass(frozen=True)
class Growth:
    run: Run
    outcome: Outcome
    figure: Figure | None = None  # None if nothing rises that a pass can follow
    rate: float = 0
    parts: dict[Channel, float] = field(default_factory=dict)  # of memory's rate
    others: dict[Channel, float] = field(default_factory=dict)  # what grows beside it
    # Between these steps a pass sees that rate.
    first: int = 0
    last: int = 0

    @property
    def may_be_in_children(self) -> bool:
        return "children" in self.parts or self.figure in ("threads", "fds")

    def by_process(self, gains: Counter[Part]) -> dict[Part, float]:
        """No process lasts from one run to the next, so the rate is shared out by these `gains`."""

        def shared_out(rate: float, *figures: Figure) -> dict[Part, float]:
            gained = {part: gain for part, gain in gains.items() if part[1] in figures and gain > 0}
            return {part: rate * gain / sum(gained.values()) for part, gain in gained.items()}

        assert self.figure
        if self.figure != "memory":
            processes: list[Figure] = ["processes"] if self.figure == "threads" else []
            return shared_out(self.rate, self.figure, *processes) or {
                (MAIN, self.figure): self.rate
            }
        own: dict[Part, float] = {(MAIN, n): self.parts[n] for n in _OWN if n in self.parts}
        in_children = self.parts.get("children")
        return own | (shared_out(in_children, "heap", "mapped") if in_children else {})


def growth_of(run: Run, budget: float) -> Growth:
    outcome, samples = outcome_of(run), judged_samples(run.samples)
    # A GPU's memory cannot be followed, but what holds it often holds some of the host's too.
    on_host = [replace(one, gpu=None, device=None, card=None) for one in run.samples]
    found = find(replace(run, samples=on_host) if outcome.resource == "gpu" else run)
    if found is None or not found.rises or found.channel not in _FIGURES:
        return Growth(run, outcome)
    figure, rate = _FIGURES[found.channel], found.growth.rate
    growths = {name: channel_growth(samples, name) for name in _BESIDE}
    others = {
        name: growth.rate
        for name, growth in growths.items()
        if growth.verdict == "growing" and _FIGURES.get(name) != figure
    }
    parts = _parts(samples, found) if figure == "memory" else {}
    return Growth(run, outcome, figure, rate, parts, others, *_stretch(run, found, budget))


def _parts(samples: Sequence[Sample], found: Finding) -> dict[Channel, float]:
    names = PARTS if found.channel == "memory" else (found.channel,)
    growths = {name: channel_growth(samples, name) for name in names}
    rates = {name: one.rate for name, one in growths.items() if one.rate > 0}
    unlevel = [name for name in rates if growths[name].verdict in ("growing", "inconclusive")]
    rates = {name: rates[name] for name in unlevel or rates} or {"heap": 1}
    scale = found.growth.rate / sum(rates.values())
    return {name: rate * scale for name, rate in rates.items()}


def _stretch(run: Run, found: Finding, budget: float) -> tuple[int, int]:
    """The first that has plenty to look at, and in which the series rises at the rule's rate.

    It ends at four times the steps before it, so that a buffer that doubles does so twice.
    """
    samples, rate = judged_samples(run.samples), found.growth.rate
    middle, end = samples[len(samples) // 2], samples[-1]
    pace = max(1e-9, (end.seconds - middle.seconds) / max(1, end.step - middle.step))
    gain = _PLENTY.get(_FIGURES[found.channel], _PLENTY_OF_THINGS)
    plenty = max(_FEWEST_STEPS, min(PLENTY_OF_STEPS, gain / rate, _PLENTY_OF_TIME * budget / pace))
    # A pass makes some more steps after it, which a run that came to an end has no room for.
    ended = run.status != "ok" or bool(run.script and run.script.ended)
    most = max(_FEWEST_STEPS, int(min(end.step / (1 + ended), _MOST_TIME * budget / pace)))
    points = list(zip(*channel_series(samples, found.channel), strict=True))
    for first, before in points:
        last, after = next((one for one in points if one[0] >= 4 * first), (most + 1, 0))
        fits = plenty <= 4 * first and last <= most
        if fits and abs((after - before) / (last - first) / rate - 1) <= _SAME_RATE:
            return first, 4 * first
    since = found.growth.since - (run.samples[-1].step - end.step)
    return max(most // 4, since if since <= 3 / 4 * most else 0), most


def gains_between(before: Sample, after: Sample) -> Counter[Part]:
    """Of each process that is in both. The workload's own memory is left to the rule."""
    then, now = _use(before), _use(after)
    return Counter({key: now[key] - then[key] for key in now if key in then})


def _use(sample: Sample) -> dict[Part, int]:
    children = sample.of_children
    figures: tuple[Figure, ...] = ("heap", "mapped", "fds", "threads")
    found = {(one.process, name): getattr(one, name) for one in children for name in figures}
    for name in figures[2:]:
        found[MAIN, name] = getattr(sample, name) - sum(getattr(one, name) for one in children)
    return {**found, (MAIN, "processes"): len(children)}
