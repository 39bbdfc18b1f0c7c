"""The finalizers and cleanups that a repetition adds."""

from __future__ import annotations

import inspect
import unittest
from functools import partial
from typing import Any, Callable, Iterator, NamedTuple

import pytest

from .hooks import hook
from .repetition import Repetition


class _Cleanup(NamedTuple):
    owner: Any
    run: Callable[[], Any]
    hand_over: Callable[[], Any]  # adds it as the test meant to


class Cleanups:
    def __init__(self, item: pytest.Function, repetition: Repetition) -> None:
        self._repetition = repetition
        self._pending: list[_Cleanup] = []
        # A test may run a pytest or a TestCase of its own, and those are left alone.
        self._owners: list[Any] = [item.config, item.cls, *item.listchain()]
        self._hooked: set[type] = set()
        self.watch(item)
        hook(type(item.config), "add_cleanup", self._add)
        hook(unittest.TestCase, "addCleanup", self._add)
        hook(unittest.TestCase, "addClassCleanup", self._add)
        hook(unittest.TestCase, "doCleanups", self._do_cleanups)

    def watch(self, owner: Any) -> None:
        """Takes a node, the definition of a fixture, or a TestCase."""
        self._owners.append(owner)
        for kind in set(type(owner).__mro__) - self._hooked:
            if "addfinalizer" in vars(kind):
                self._hooked.add(kind)
                hook(kind, "addfinalizer", self._add)

    def run(self) -> Iterator[Any]:
        """Runs them, the last first. Yields the coroutines that the caller must await."""
        while self._pending:
            cleanup = self._pending.pop()
            result = cleanup.run()
            if inspect.iscoroutine(result) and hasattr(cleanup.owner, "addAsyncCleanup"):
                yield result

    def hand_over(self) -> None:
        while self._pending:
            self._pending.pop(0).hand_over()

    def _is_ours(self, owner: Any) -> bool:
        return any(owner is one for one in self._owners)

    def _add(self, real: Any, owner: Any, given: Any, named: Any) -> None:
        as_meant = partial(real, owner, *given, **named)
        if self._repetition.running and self._is_ours(owner) and self._repetition.claims():
            run = partial(*given, **named) if given else partial(*named.values())
            self._pending.append(_Cleanup(owner, run, as_meant))
        else:
            as_meant()

    def _do_cleanups(self, real: Any, case: Any, given: Any, named: Any) -> Any:
        """Those of setUp are needed by the next repetition."""
        if not (self._repetition.running and self._is_ours(case)):
            return real(case)
        for cleanup in [one for one in reversed(self._pending) if one.owner is case]:
            self._pending.remove(cleanup)
            cleanup.run()
        return True
