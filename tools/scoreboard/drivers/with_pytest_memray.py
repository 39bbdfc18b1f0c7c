"""pytest-memray's limit_leaks. It has no defaults: the limit is just under 300 steps of 32 B."""

import gc
import os
from typing import Any

import pytest

from tools.scoreboard.drivers import finish, load_workload


@pytest.fixture
def warmed_up() -> Any:
    workload = load_workload()
    state = workload.setup()
    for _ in range(50):
        workload.step(state)
    return workload.step, state


@pytest.mark.limit_leaks("8 KB")
def test_steps(warmed_up: Any) -> None:
    step, state = warmed_up
    for _ in range(300):
        step(state)
    gc.collect()


class Reporter:
    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call":
            leaked = "allowed to leak" in str(report.longrepr)
            finish("clean" if report.passed else "leak" if leaked else "failed")


if __name__ == "__main__":
    pytest.main([__file__, "--memray", "-c", os.devnull, "-p", "no:cacheprovider"], [Reporter()])
