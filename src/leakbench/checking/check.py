"""Run a workload for as long as its verdict needs."""

from collections.abc import Sequence

from leakbench.progress import SILENT, Progress
from leakbench.runner.run import Limits, run_workload
from leakbench.runtimes.base import Launch
from leakbench.trace import Run, Sample
from leakbench.verdict.finding import find


def check_workload(
    launch: Launch, budget: float, max_memory: int, progress: Progress = SILENT
) -> Run:
    """The verdict is `verdict.finding.find` of the result. `budget` is in seconds."""
    limits = Limits(budget, max_memory, must_finish=False)
    return run_workload(launch, _schedule, limits, own=True, progress=progress)


def _schedule(samples: Sequence[Sample]) -> int:
    last = samples[-1]
    finding = find(Run(status="ok", samples=list(samples)))
    far = last.step >= 4000 or last.live - samples[0].live > 200_000_000
    return 0 if far and finding and finding.verdict != "inconclusive" else max(1, last.step // 10)
