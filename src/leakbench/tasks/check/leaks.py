"""Runs a workload for as long as its verdict needs."""

from dataclasses import dataclass

from leakbench.environments.cache import Cache
from leakbench.environments.interpreter import Interpreter
from leakbench.measuring.entry import Environment, measure
from leakbench.measuring.headroom import Headroom, machine_limits
from leakbench.measuring.schedules import AdaptiveSchedule, FixedSchedule
from leakbench.measuring.scripts import passes_there_are
from leakbench.measuring.workload import Limits, Workload
from leakbench.progress import SILENT, Progress
from leakbench.results.outcome import Outcome, outcome_of
from leakbench.tasks.check.allocator import Comparison, compare, threads_allocate
from leakbench.trace import Run

_SETUP_SECONDS = 120


@dataclass(frozen=True)
class Checked:
    run: Run
    outcome: Outcome
    default_allocator: Comparison | None


def check(
    workload: Workload,
    interpreter: Interpreter,
    budget: float,
    max_memory: int,
    default_allocator: bool | None = None,
    progress: Progress = SILENT,
) -> Checked:
    """`default_allocator` asks for a second run under it, or forbids one; None decides."""
    cache = Cache()
    run = check_run(interpreter, workload, budget, max_memory, cache, progress)
    outcome, comparison = outcome_of(run), None
    if default_allocator is None:
        default_allocator = outcome.grows is False and threads_allocate(run)
    if default_allocator and run.status == "ok":
        limits = _limits(budget / 3, max_memory)
        comparison = compare(interpreter, workload.stepped_as(run), run, limits, cache, progress)
    return Checked(run, outcome, comparison)


def check_run(
    environment: Environment,
    workload: Workload,
    budget: float,
    max_memory: int,
    cache: Cache,
    progress: Progress = SILENT,
) -> Run:
    """`budget` is in seconds."""
    limits = _limits(budget, max_memory)
    schedule = AdaptiveSchedule(budget, Headroom(machine_limits(max_memory)))
    run = measure(environment, workload, schedule, limits, cache, progress).run
    if steps := passes_there_are(run):  # it ended between two samples that were far apart
        evenly = FixedSchedule(steps, open_ended=True)
        return measure(environment, workload.stepped_as(run), evenly, limits, cache, progress).run
    return run


def _limits(budget: float, max_memory: int) -> Limits:
    return Limits(budget, max_memory, setup=max(_SETUP_SECONDS, budget))
