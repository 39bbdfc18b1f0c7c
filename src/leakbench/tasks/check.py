"""Run a workload for as long as its verdict needs."""

from leakbench.measuring.entry import Limits, run_workload
from leakbench.measuring.headroom import Headroom, machine_limits
from leakbench.measuring.runtimes.base import Launch
from leakbench.measuring.schedules import AdaptiveSchedule
from leakbench.progress import SILENT, Progress
from leakbench.trace import Run

_SETUP_SECONDS = 120


def check_workload(
    launch: Launch, budget: float, max_memory: int, progress: Progress = SILENT
) -> Run:
    """The verdict is `verdict.finding.find` of the result. `budget` is in seconds."""
    limits = Limits(budget, max_memory, setup=max(_SETUP_SECONDS, budget), must_finish=False)
    headroom = Headroom(machine_limits(max_memory))
    schedule = AdaptiveSchedule(budget, headroom)
    return run_workload(launch, schedule, limits, own=True, headroom=headroom, progress=progress)
