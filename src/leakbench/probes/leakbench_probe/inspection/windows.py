"""Runs the steps in windows: long enough to show growth, and short enough to look through it."""

from __future__ import annotations

import resource
from time import perf_counter
from typing import Any, Callable

from . import gauges

_MOST_STEPS = 100_000
_FEWEST_STEPS, _FEW_STEPS = 2, 16
# A window has shown enough once it has gained this much of anything.
_ENOUGH = {"heap": 6e6, "resident": 48e6, "fds": 40, "threads": 40, "processes": 20, "maps": 1500}
_ENOUGH["addresses"] = 4e9


class Stepper:
    def __init__(self, workload: Any, max_memory: int, after_steps: Callable[[], None]) -> None:
        self._after_steps = after_steps
        self.workload, self.steps, self.seconds = workload, 0, 0.0
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._limits = {"resident": 0.6 * max_memory, "fds": 0.7 * files, "maps": 40_000}
        self._limits.update(threads=3000, processes=1000)

    def run(self, steps: int) -> None:
        started, step = perf_counter(), self.workload.step
        for _ in range(steps):
            step()
        self.steps += steps
        self.workload.let_tasks_run()
        self.seconds += perf_counter() - started
        self.workload.require_awaited()
        self._after_steps()

    def window(
        self,
        seconds: float,
        least: int = 0,
        longest: float = 0,
        most: int = _MOST_STEPS,
        between: Callable[[int], object] = int,
    ) -> int:
        """Steps for `seconds`, or for `longest` to make `least` steps. Returns their number."""
        first, started, before = self.steps, self.seconds, _usage()
        share = (self._limits["resident"] - before["resident"]) / 12  # other windows must follow
        while True:
            done, spent = self.steps - first, self.seconds - started
            now = _usage() if done else before
            gained = {name: now[name] - before[name] for name in now}
            shown = done >= _FEW_STEPS and any(gained[name] > _ENOUGH[name] for name in now)
            enough = shown or spent >= seconds or done >= most or gained["resident"] > share
            if done >= _FEWEST_STEPS and (
                (enough and done >= least) or spent >= max(seconds, longest) or self.full(now)
            ):
                return done
            between(done)
            in_time = (max(seconds, longest) / 8) * done / spent if spent else 1
            left = least - done if enough else most - done
            self.run(max(1, int(min(done / 4, in_time, left))))

    def full(self, usage: dict[str, int] | None = None) -> bool:
        now = usage or _usage()
        return any(now[name] > limit for name, limit in self._limits.items())


def _usage() -> dict[str, int]:
    return {
        "heap": gauges.heap(),
        "resident": gauges.anonymous("self") + sum(map(gauges.anonymous, gauges.descendants())),
        "addresses": int(gauges.proc("self", "statm").split()[0]) * gauges.PAGE,
        "maps": gauges.proc("self", "maps").count(b"\n"),
        **gauges.counts("self"),
    }
