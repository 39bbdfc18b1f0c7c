"""All of one test's records, as the driver uses them."""

from __future__ import annotations

from typing import Any, Iterator

import pytest

from .captures import Captures
from .cleanups import Cleanups
from .mock_calls import MockCalls
from .patches import Patches
from .repetition import Repetition


class Records:
    """A pytest plugin."""

    def __init__(self, test_file: str, lasting: list[str]) -> None:
        self._mock_calls, self._lasting = MockCalls(test_file), lasting

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Function) -> Iterator[None]:
        self._item, self._repetition = item, Repetition(item, self._lasting)
        self._cleanups = Cleanups(item, self._repetition)
        self._patches = Patches(item.config, self._repetition)
        self._captures = Captures(item)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Function) -> Iterator[None]:
        self._cleanups.watch(item.instance)  # pytest 7 loses it once the body is replaced
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Any:
        self._cleanups.watch(fixturedef)
        result = yield
        self._mock_calls.watch(self._repetition)
        if not result.excinfo:
            self._captures.watch(result.get_result())

    def start(self) -> None:
        """Before the first repetition."""
        self._captures.start()
        self._mock_calls.watch(self._repetition)

    def begin(self) -> None:
        self._repetition.begin()

    def clean_up(self) -> Iterator[Any]:
        """In the order of a test's own end. Yields the coroutines that the caller must await."""
        if self._repetition.running:
            yield from self._cleanups.run()
            self._patches.undo()

    def rewind(self) -> None:
        self._repetition.end()
        self._mock_calls.rewind()
        self._captures.rewind()

    def not_repeated(self) -> list[str]:
        return self._repetition.not_repeated()

    def hand_over(self) -> None:
        """Leaves to the teardown what a repetition that was cut short has not undone."""
        self._repetition.end()
        self._item.addfinalizer(self._patches.undo)
        self._cleanups.hand_over()
