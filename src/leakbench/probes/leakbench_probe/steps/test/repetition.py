"""Decides whether a patch or a cleanup belongs to one repetition, or to the whole test."""

from __future__ import annotations

import sys
from contextlib import contextmanager
from types import FrameType
from typing import Any, Iterator

import pytest

from .hooks import hook


class Repetition:
    def __init__(self, item: pytest.Item, lasting: list[str]) -> None:
        """What the first repetition asks for at a place in `lasting` is left to the teardown."""
        self._session, self._lasting = item.session, lasting
        self._number, self._running, self._aside = 0, False, 0
        self._places: dict[int, set[str]] = {1: set(), 2: set()}
        hook(pytest.FixtureRequest, "getfixturevalue", self._get_fixture)

    @property
    def running(self) -> bool:
        return self._running and not self._aside

    def begin(self) -> None:
        self._number += 1
        self._running = True

    def end(self) -> None:
        self._running = False

    def claims(self) -> bool:
        """Whether what is being asked for now ends with this repetition."""
        if self.running and self._number in self._places:
            place = _place()
            if self._number == 1 and place in self._lasting:
                return False
            self._places[self._number].add(place)
        return self.running

    def not_repeated(self) -> list[str]:
        """Places that only the first repetition came to, as in a factory that keeps its product.

        What was undone there is missing from the second, so the run must start over.
        """
        if self._number != 2 or self._lasting:
            return []
        return sorted(self._places[1] - self._places[2])

    @contextmanager
    def aside(self) -> Iterator[None]:
        self._aside += 1
        try:
            yield
        finally:
            self._aside -= 1

    def _get_fixture(self, real: Any, request: Any, given: Any, named: Any) -> Any:
        """A fixture that the body asks for is set up once, like any other."""
        __tracebackhide__ = True
        if request.session is not self._session:
            return real(request, *given, **named)
        with self.aside():
            return real(request, *given, **named)


def _place() -> str:
    """The calls that lead here from the driver."""
    calls = []
    frame: FrameType | None = sys._getframe()
    while frame and not frame.f_code.co_filename.endswith("steps/test/driver.py"):
        calls.append(f"{frame.f_code.co_filename}:{frame.f_lineno}")
        frame = frame.f_back
    return " ".join(calls)
