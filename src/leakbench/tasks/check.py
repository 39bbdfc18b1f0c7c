"""`leakbench check`: run the user's own workload for as long as its verdict needs."""

from dataclasses import dataclass
from pathlib import Path

from leakbench.environments.cache import Cache
from leakbench.environments.interpreter import Interpreter
from leakbench.measuring.entry import Environment, measure
from leakbench.measuring.headroom import Headroom, machine_limits
from leakbench.measuring.schedules import AdaptiveSchedule
from leakbench.measuring.validation import validate_workload
from leakbench.measuring.workload import Limits, Workload
from leakbench.progress import SILENT, Progress
from leakbench.results.outcome import Outcome, outcome_of
from leakbench.trace import Run

_SETUP_SECONDS = 120


@dataclass(frozen=True)
class Checked:
    run: Run
    outcome: Outcome


def check(
    file: Path, interpreter: Interpreter, budget: float, max_memory: int, progress: Progress
) -> Checked:
    validate_workload(file, same_python=interpreter.python is None)
    run = check_run(interpreter, Workload(file), budget, max_memory, Cache(), progress)
    return Checked(run, outcome_of(run))


def check_run(
    environment: Environment,
    workload: Workload,
    budget: float,
    max_memory: int,
    cache: Cache,
    progress: Progress = SILENT,
) -> Run:
    """`budget` is in seconds."""
    limits = Limits(budget, max_memory, setup=max(_SETUP_SECONDS, budget))
    schedule = AdaptiveSchedule(budget, Headroom(machine_limits(max_memory)))
    return measure(environment, workload, schedule, limits, cache, progress).run
