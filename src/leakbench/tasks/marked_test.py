"""Checks one pytest test: a second pytest runs it alone, with its body as the step."""

import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from leakbench.environments.cache import Cache
from leakbench.errors import NoAnswer
from leakbench.measuring.workload import Limits, Workload
from leakbench.progress import SILENT
from leakbench.results.outcome import Outcome, outcome_of
from leakbench.tasks.check.leaks import check_run
from leakbench.tasks.explain.explain import Diagnosis, explain
from leakbench.tasks.explain.passes import Subject

# By these a new Python would measure its coverage, which keeps memory and writes a file.
_COVERAGE = ("COVERAGE_PROCESS_START", "COVERAGE_PROCESS_CONFIG", "COV_CORE_DATAFILE")


class MarkedTest(Struct, frozen=True, kw_only=True):
    """How the driver finds it."""

    arguments: list[str]  # pytest's
    folder: str
    file: str
    names: list[str]  # of its classes, then its own
    path: list[str]  # sys.path
    asserts: bool = False
    lasting: list[str] = []  # places whose patches and cleanups are for all the repetitions


class Stopped(Struct, frozen=True):
    """The test did not pass by itself."""

    outcome: Literal["skipped", "xfailed", "failed"]
    text: str
    passes: int


class XPassed(Struct, frozen=True):
    """The test passed under this xfail marker."""

    reason: str
    strict: bool


class Ending(Struct, frozen=True):
    """What the driver reports."""

    stopped: Stopped | None = None
    xpassed: XPassed | None = None
    torn_down: bool = False
    not_repeated: list[str] = []


@dataclass(frozen=True)
class Tested:
    outcome: Outcome
    stopped: Stopped | None
    cause: Diagnosis | NoAnswer | None = None
    xpassed: XPassed | None = None


def check_test(test: MarkedTest, budget: float, max_memory: int) -> Tested:
    python, cache = Path(sys.executable), Cache()
    with tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
        file = Path(folder, "test.json")
        file.write_text(json.dumps(msgspec.to_builtins(test)))
        uncovered = dict.fromkeys(_COVERAGE, "")
        workload = Workload(file, runner="test", env=uncovered, asserts=test.asserts)
        run = check_run(python, workload, budget, max_memory, cache)
        outcome = outcome_of(run)
        report = Path(folder, "ending.json")
        ending = (
            msgspec.json.decode(report.read_bytes(), type=Ending) if report.exists() else Ending()
        )
        if ending.not_repeated:
            return check_test(replace(test, lasting=ending.not_repeated), budget, max_memory)
        stopped = ending.stopped
        if outcome.grows is False and not ending.torn_down and not stopped:
            stopped = Stopped("failed", "its process died or hung before the teardown ended", 0)
        if not outcome.grows:
            return Tested(outcome, stopped, xpassed=ending.xpassed)
        try:
            subject = Subject(workload, python, Limits(budget, max_memory), cache, SILENT)
            return Tested(outcome, stopped, explain(subject, run))
        except NoAnswer as error:
            return Tested(outcome, stopped, error)
