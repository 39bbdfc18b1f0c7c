"""The calls that a mock remembers."""

from __future__ import annotations

import sys
import weakref
from contextlib import suppress
from types import FrameType
from typing import Any
from unittest import mock

from .hooks import hook
from .repetition import Repetition

_OF_A_MOCK = "called call_count call_args call_args_list mock_calls method_calls"
_OF_AN_ASYNC_MOCK = "await_count await_args await_args_list"
_OF_A_SPY = "spy_return spy_return_iter spy_return_list spy_exception"
_RECORDS = f"{_OF_A_MOCK} {_OF_AN_ASYNC_MOCK} {_OF_A_SPY}".split()
_LISTS = {name for name in _RECORDS if name.endswith(("_list", "_calls"))}


class MockCalls:
    def __init__(self, test_file: str) -> None:
        """Must come before the tests are imported, to see who makes each mock."""
        self._test_file = test_file
        self._before: dict[int, tuple[weakref.ref[Any], dict[str, Any]]] = {}
        # By class, as each mock has its own, and to hash a mock may count as a call.
        self._of_the_program: weakref.WeakSet[type] = weakref.WeakSet()
        self._hooked: set[object] = set()
        hook(mock.NonCallableMock, "__init__", self._init)

    def watch(self, repetition: Repetition) -> None:
        """May be called again, for the backport that a fixture has imported since."""
        self._repetition = repetition
        for module in {mock, sys.modules.get("mock.mock")} - self._hooked:
            self._hooked.add(module)
            hook(getattr(module, "CallableMixin", None), "__call__", self._change)
            hook(getattr(module, "NonCallableMock", None), "reset_mock", self._change)

    def rewind(self) -> None:
        """Not `reset_mock`: that forgets the fixtures' calls too, and misses a spy's results."""
        while self._before:
            reference, records = self._before.popitem()[1]
            one = reference()
            if one is None:
                continue
            for name, value in records.items():
                holder = _holder(one, name)
                if name in _LISTS:  # in place, as the test may hold the list
                    getattr(holder, name)[:] = value
                else:
                    object.__setattr__(holder, name, value)
            with suppress(AttributeError):
                effect = object.__getattribute__(one, "side_effect")
                if issubclass(type(effect), BaseException):  # each raise lengthens its traceback
                    effect.__traceback__ = None

    def _init(self, real: Any, one: Any, given: Any, named: Any) -> None:
        if self._program_is_being_imported():
            self._of_the_program.add(type(one))
        real(one, *given, **named)

    def _program_is_being_imported(self) -> bool:
        """A mock that stands in for a missing dependency outside of tests is a true leak."""
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        if frame is None or frame.f_code.co_filename == self._test_file:
            return False
        name = str(frame.f_globals.get("__name__"))
        words = name.replace(".", "_").split("_")
        return name != "__main__" and not {"conftest", "test", "tests", "testing"} & set(words)

    def _change(self, real: Any, one: Any, given: Any, named: Any) -> Any:
        __tracebackhide__ = True
        if self._repetition.running:
            family = _with_parents(one)  # a call is recorded in each
            if type(family[-1]) not in self._of_the_program:
                for member in family:
                    self._note(member)
        return real(one, *given, **named)

    def _note(self, one: Any) -> None:
        noted = self._before.get(id(one))
        if noted and noted[0]() is one:
            return
        records = {}
        for name in _RECORDS:
            with suppress(AttributeError):  # getattr would make a child of that name
                value = object.__getattribute__(_holder(one, name), name)
                records[name] = list(value) if name in _LISTS else value
        # Weakly, as a test may wait for a mock to be freed.
        self._before[id(one)] = weakref.ref(one), records


def _with_parents(one: Any) -> list[Any]:
    family = []
    while one is not None:
        family.append(one)
        one = vars(one).get("_mock_new_parent")
    return family


def _holder(one: Any, name: str) -> Any:
    """A spy on a function is a function, with the mock behind it."""
    function = vars(one).get("_mock_delegate")
    return function if function and name.startswith("spy_") else one
