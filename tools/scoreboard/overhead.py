"""What sampling costs: a check's steps and samples, against the same steps in a bare loop."""

import tempfile
import time
from pathlib import Path

from leakbench.environments.cache import Cache
from leakbench.measuring.runtimes.python import python_launch
from leakbench.measuring.variables import workload_variables
from leakbench.measuring.workload import Workload
from leakbench.progress import Progress
from leakbench.tasks.check.leaks import check_run
from tools.scoreboard.contestants import driver, environment, timed
from tools.scoreboard.entries import Entry


class _Stopwatch(Progress):
    """From the first step's sample to the last, which leaves out start-up on both sides."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def detail(self, text: str) -> None:
        if text.startswith("step"):
            self.times.append(time.monotonic())


def seconds_per_step(entry: Entry) -> tuple[float, float]:
    """In a check, and in a bare loop under the same allocator settings."""
    with environment("leakbench", entry) as python, tempfile.TemporaryDirectory() as scratch:
        launch, watch = python_launch(python, entry.file), _Stopwatch()
        steps = check_run(python, Workload(entry.file), 30, 4 * 10**9, Cache(), watch).steps - 1
        result = Path(scratch, "result")
        extra = {"WORKLOAD": str(entry.file), "RESULT": str(result)}
        env = workload_variables(launch, Workload(entry.file, env=extra), Path(scratch))
        timed([*driver(python, "bare_loop"), str(steps)], env, Path(scratch))
        return (watch.times[-1] - watch.times[0]) / steps, float(result.read_text()) / steps
