"""`@pytest.mark.no_leak`. pytest loads this in every run, so it imports nothing until used."""

from functools import partial

import pytest


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "no_leak(budget=10, max_memory=None): repeat the test's body, and fail if it leaks.",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    marker = item.get_closest_marker("no_leak")
    # The process that does the measuring has the driver, and runs the test as any other.
    if (
        marker
        and isinstance(item, pytest.Function)
        and not hasattr(item.config, "leakbench_driver")
    ):
        from leakbench.pytest_plugin.marked import run_marked

        item.fixturenames = []  # they are set up over there, and twice they could collide
        vars(item)["runtest"] = partial(run_marked, item, marker)
