"""Run a workload for as long as its verdict needs."""

from leakbench.checking.schedule import AdaptiveSchedule
from leakbench.progress import SILENT, Progress
from leakbench.runner.room import Room, machine_limits
from leakbench.runner.run import Limits, run_workload
from leakbench.runtimes.base import Launch
from leakbench.trace import Run

_SETUP_SECONDS = 120


def check_workload(
    launch: Launch, budget: float, max_memory: int, progress: Progress = SILENT
) -> Run:
    """The verdict is `verdict.finding.find` of the result. `budget` is in seconds."""
    limits = Limits(budget, max_memory, setup=max(_SETUP_SECONDS, budget), must_finish=False)
    room = Room(machine_limits(max_memory))
    schedule = AdaptiveSchedule(budget, room)
    return run_workload(launch, schedule, limits, own=True, room=room, progress=progress)
