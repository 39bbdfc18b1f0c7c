"""How far a check looks, and where it samples. docs/method.md gives the reasons."""

import random
import time
from collections.abc import Callable, Sequence

from leakbench.measuring.headroom import Headroom
from leakbench.trace import Run, Sample
from leakbench.verdict.finding import Finding, find

# A check may end once it has run this many steps and this share of its budget, by any one row.
# The cheaper the steps, the more of them: a filling cache looks like a leak, a late leak like none.
_HORIZONS = ((250_000, 1 / 15), (60_000, 1 / 10), (12_000, 1 / 5), (5_500, 1 / 2))
_HORIZONS_IF_LEVEL = (*_HORIZONS, (1_200, 1 / 5), (300, 1 / 3))
# The verdict must already have stood at these shares of the steps.
_HELD_SINCE = (0.9, 0.8)
# Bytes per step, half of malloc's smallest block. A doubt this small gets half the budget.
_SLIGHT = 16
_STEPS_PER_SAMPLING = 24  # in time


class AdaptiveSchedule:
    """A `runner.run.Schedule` that ends the run when the evidence is enough."""

    def __init__(
        self, budget: float, headroom: Headroom, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._budget, self._headroom, self._clock = budget, headroom, clock
        self._jitter = random.Random(0)
        self._started = self._called_at = 0.0
        self._sampling = 0.002
        self._next_look = 0.0

    def __call__(self, samples: Sequence[Sample]) -> int:
        now = self._clock()
        if len(samples) == 1:
            self._started = now
        else:
            spent = now - self._called_at - (samples[-1].seconds - samples[-2].seconds)
            self._sampling += (spent - self._sampling) / 4
        self._called_at = now
        return 0 if self._enough(samples) else self._stride(samples)

    def _enough(self, samples: Sequence[Sample]) -> bool:
        last = samples[-1]
        if self._headroom.running_out:
            finding = _finding(samples)
            if finding and finding.verdict == "growing":
                return True
        if last.step < self._next_look or not self._past(_HORIZONS_IF_LEVEL, last):
            return False
        self._next_look = last.step * 1.05
        finding = _finding(samples)
        if not finding or finding.verdict == "inconclusive":
            return False
        growing = finding.verdict == "growing"
        slight = not growing and finding.growth.high < _SLIGHT and self._spent >= 1 / 2
        if not (finding.growth.firm or slight):
            return False
        if growing and not self._past(_HORIZONS, last):
            return False
        earlier = (
            _finding([sample for sample in samples if sample.step <= share * last.step])
            for share in _HELD_SINCE
        )
        agreeing = ("growing",) if growing else ("flat", "plateau")
        return all(then and then.verdict in agreeing for then in earlier)

    def _past(self, horizons: Sequence[tuple[int, float]], last: Sample) -> bool:
        return any(last.step >= steps and self._spent >= share for steps, share in horizons)

    @property
    def _spent(self) -> float:
        """The share of the budget gone, on steps and on samples."""
        return (self._called_at - self._started) / self._budget

    def _stride(self, samples: Sequence[Sample]) -> int:
        last = samples[-1]
        if not last.step:
            return 1
        before = samples[-2]
        step_seconds = max(1e-9, (last.seconds - before.seconds) / max(1, last.step - before.step))
        affordable = _STEPS_PER_SAMPLING * self._sampling / step_seconds
        # However costly samples are, the later steps need enough of them.
        early = self._spent < 0.01 and self._headroom.used < 0.005
        longest = last.step if early else last.step / 12
        stride = min(max(affordable, last.step / 128), longest, self._headroom.safe_steps)
        # Uneven strides, or a workload's own period could pass for a slow rise.
        return max(1, round(stride * self._jitter.uniform(0.6, 1.4)))


def _finding(samples: Sequence[Sample]) -> Finding | None:
    return find(Run(status="ok", samples=list(samples)))
