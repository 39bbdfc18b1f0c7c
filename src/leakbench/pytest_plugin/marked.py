"""Has one marked test measured, and fails it unless it is clean."""

import inspect
import math
import re
import sys

import pytest

from leakbench import wording
from leakbench.errors import LeakbenchError
from leakbench.masking import mask
from leakbench.measuring.workload import memory_cap
from leakbench.reporters import stepping
from leakbench.reporters.diagnosis import summary
from leakbench.tasks.explain.explain import Diagnosis
from leakbench.tasks.marked_test import MarkedTest, Tested, check_test

_BUDGET = 10


def run_marked(item: pytest.Function, marker: pytest.Mark) -> None:
    __tracebackhide__ = True
    given = {"budget": _BUDGET, "max_memory": None, **marker.kwargs}
    budget = given["budget"]
    if (
        marker.args
        or len(given) > 2
        or not isinstance(budget, int | float)
        or not 0 < budget < math.inf
    ):
        pytest.fail("no_leak takes budget=SECONDS and max_memory=SIZE only.", pytrace=False)
    try:
        tested = check_test(_described(item), budget, memory_cap(given["max_memory"]))
    except LeakbenchError as error:
        failure = f"no_leak has no answer: {error}"
    else:
        stopped = None if tested.outcome.grows else tested.stopped
        if stopped and stopped.outcome == "skipped":
            pytest.skip(stopped.text)
        if stopped and stopped.outcome == "xfailed":
            pytest.xfail(stopped.text)
        if tested.outcome.grows is False and not stopped:
            if xpassed := tested.xpassed:  # a fixture or the body may have added it, over there
                item.add_marker(pytest.mark.xfail(reason=xpassed.reason, strict=xpassed.strict))
            return
        failure = _failure(tested, budget)
    pytest.fail(mask(failure), pytrace=False)


def _described(item: pytest.Function) -> MarkedTest:
    config, plugins = item.config, item.config.pluginmanager
    arguments = list(map(str, config.invocation_params.args))
    overriding = ["--capture=no"] + ["--numprocesses=0"] * plugins.has_plugin("xdist")
    overriding += ["--no-cov"] * plugins.has_plugin("pytest_cov")  # tracing keeps memory
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return MarkedTest(
        arguments=[*arguments[:end], *overriding, *arguments[end:]],
        folder=str(config.invocation_params.dir),
        file=str(item.path),
        names=[
            node.name for node in item.listchain() if isinstance(node, pytest.Class | pytest.Item)
        ],
        path=list(sys.path),
        asserts=_asserts(item),
    )


def _asserts(item: pytest.Function) -> bool:
    try:
        return "assert" in inspect.getsource(item.function)
    except (OSError, TypeError):
        return False


def _failure(tested: Tested, budget: float) -> str:
    outcome, stopped = tested.outcome, tested.stopped
    if stopped and not outcome.grows:
        again = f", in repetition {stopped.passes:,}; its body must be fit to repeat"
        return f"the test failed under no_leak{again * (stopped.passes > 1)}:\n\n{stopped.text}"
    if not outcome.grows:
        result = re.sub(r"--budget (\d+)", r"no_leak(budget=\1)", stepping.result(outcome))
        if outcome.status == "ok" and not outcome.doubts:
            result += f"\nLook further with no_leak(budget={4 * budget:g})."
        return f"no_leak has no answer, which is not a pass: {result}"
    found = tested.cause
    cause = summary(found) if isinstance(found, Diagnosis) else f"The cause was not found: {found}"
    lines = [f"the test leaks: {wording.verdict(outcome, 'run')}", cause]
    return "\n".join([*lines, *wording.notes(outcome)])
