"""A plugin that stands in for the measuring: it counts the blocks that a few repetitions keep.

The marker and the driver are the real ones. A fork takes the place of the second Python.
"""

import gc
import os
import sys
from types import SimpleNamespace

from msgspec.structs import replace

from leakbench.probes.leakbench_probe.steps.gate import LetGo
from leakbench.probes.leakbench_probe.steps.test import driver
from leakbench.pytest_plugin import marked
from leakbench.results import outcome
from leakbench.tasks import marked_test
from leakbench.trace import Run

WARMING, COUNTED = 10, 40


def blocks():
    sys._clear_type_cache()
    while gc.collect():
        pass
    return sys.getallocatedblocks()


def check_run(python, workload, *limits):
    reading, writing = os.pipe()

    def passes():
        gc.freeze()
        yield from range(WARMING)
        before = blocks()
        yield from range(COUNTED)
        os.write(writing, b"growing" if blocks() - before > 0.75 * COUNTED else b"flat")
        raise LetGo

    if not (child := os.fork()):
        try:
            for name in ("samples", "stand_in"):
                del sys.modules[name]
            steps = driver.TestSteps(str(workload.file), SimpleNamespace(clock=None))
            steps.gate.each_pass = passes
            steps.program()
        finally:
            os._exit(1)
    os.close(writing)
    os.waitpid(child, 0)
    with open(reading, "rb") as answer:
        return answer.read().decode() or None


def outcome_of(verdict):
    status = "ok" if verdict else "crashed"
    return replace(outcome.outcome_of(Run(status=status, reason="it ended")), verdict=verdict)


def pytest_configure():
    marked_test.check_run = check_run
    marked_test.outcome_of = outcome_of
    marked_test.explain = lambda *given: None
    marked.wording = SimpleNamespace(verdict=lambda *given: "", notes=lambda outcome: [])
