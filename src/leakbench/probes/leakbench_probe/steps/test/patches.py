"""The patches that a repetition makes through a `monkeypatch` or a `mocker` that outlives it.

Each is made by a new patcher of the same kind, which can undo it and leave the older ones alone.
"""

from __future__ import annotations

import logging
import sys
from contextlib import suppress
from functools import partial
from typing import Any, Callable, NamedTuple

import pytest

from .hooks import hook
from .repetition import Repetition

_OF_MONKEYPATCH = "setattr delattr setitem delitem setenv delenv syspath_prepend chdir"
_OF_MOCKER_PATCH = "__call__ object multiple dict context_manager"


class _Patch(NamedTuple):
    owner: Any  # the patcher that was asked
    maker: Any
    undo: Callable[[], None]


class Patches:
    def __init__(self, config: pytest.Config, repetition: Repetition) -> None:
        self._repetition = repetition
        self._made: list[_Patch] = []
        self._new: set[int] = set()  # patchers of this repetition: undoing is up to their maker
        hook(pytest.LogCaptureFixture, "set_level", self._set_level)
        hook(pytest.MonkeyPatch, "__init__", self._init)
        hook(pytest.MonkeyPatch, "undo", self._undo_all)
        for name in _OF_MONKEYPATCH.split():
            hook(pytest.MonkeyPatch, name, partial(self._patch, pytest.MonkeyPatch, "undo"))
        mocker = getattr(sys.modules.get("pytest_mock"), "MockerFixture", None)
        if mocker:
            through_a_new = partial(self._patch, partial(mocker, config), "stopall")
            for name in _OF_MOCKER_PATCH.split():
                hook(type(mocker(config).patch), name, through_a_new)
            hook(mocker, "spy", through_a_new)
            hook(mocker, "create_autospec", through_a_new)
            hook(mocker, "__init__", self._init)
            hook(mocker, "stopall", self._undo_all)
            hook(mocker, "stop", self._stop)
            hook(mocker, "resetall", self._reset_all)

    def undo(self) -> None:
        while self._made:
            self._made.pop().undo()
        self._new.clear()

    def _outlives(self, patcher: Any) -> bool:
        return self._repetition.running and id(_identity(patcher)) not in self._new

    def _made_for(self, patcher: Any) -> list[_Patch]:
        """The last first."""
        return [one for one in reversed(self._made) if one.owner is _identity(patcher)]

    def _init(self, real: Any, patcher: Any, given: Any, named: Any) -> None:
        real(patcher, *given, **named)
        if self._repetition.running:
            self._new.add(id(_identity(patcher)))

    def _patch(self, new: Any, undo: str, real: Any, patcher: Any, given: Any, named: Any) -> Any:
        __tracebackhide__ = True
        if not self._outlives(patcher):
            return real(patcher, *given, **named)
        if not self._repetition.claims():
            with self._repetition.aside():  # one of these methods may call another
                return real(patcher, *given, **named)
        maker = new()
        self._made.append(_Patch(_identity(patcher), maker, getattr(maker, undo)))
        return real(_identity(maker) if patcher is _identity(patcher) else maker, *given, **named)

    def _undo_all(self, real: Any, patcher: Any, given: Any, named: Any) -> None:
        """Not those of the fixtures: the next repetition would run without them."""
        if not self._outlives(patcher):
            real(patcher)
        for patch in self._made_for(patcher):
            patch.undo()

    def _stop(self, real: Any, mocker: Any, given: Any, named: Any) -> Any:
        for patch in self._made_for(mocker):
            with suppress(ValueError):  # it made another mock
                return real(patch.maker, *given, **named)
        return real(mocker, *given, **named)

    def _reset_all(self, real: Any, mocker: Any, given: Any, named: Any) -> None:
        for one in (mocker, *(patch.maker for patch in self._made_for(mocker))):
            real(one, *given, **named)

    def _set_level(self, real: Any, caplog: Any, given: Any, named: Any) -> None:
        if self._repetition.claims():
            logger = logging.getLogger(given[1] if given[1:] else named.get("logger"))
            for undo in (
                partial(logger.setLevel, logger.level),
                partial(caplog.handler.setLevel, caplog.handler.level),
            ):
                self._made.append(_Patch(caplog, None, undo))
        real(caplog, *given, **named)


def _identity(patcher: Any) -> Any:
    """A mocker and its `patch` are one patcher."""
    return getattr(patcher, "patch", patcher)
