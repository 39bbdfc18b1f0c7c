"""What pytest collects for a test's report: logs, warnings, output, properties and markers."""

from __future__ import annotations

import logging
import sys
import warnings
from typing import Any

import pytest


class Captures:
    def __init__(self, item: pytest.Item) -> None:
        self._item = item
        self._readers: list[Any] = []
        self._recwarn = False
        self._lists: list[tuple[list[Any], list[Any]]] = []  # each with what it held at first
        self._handlers: list[Any] = []

    def watch(self, fixture: object) -> None:
        """Takes the value of any fixture, however the test comes by it."""
        if issubclass(type(fixture), pytest.CaptureFixture):
            self._readers.append(fixture)
        elif issubclass(type(fixture), pytest.WarningsRecorder):
            self._recwarn = True
            self._keep_as_it_is(getattr(fixture, "list", None))

    def start(self) -> None:
        """Once the fixtures are set up."""
        item, recorders = self._item, [records for records, _ in self._lists]
        warned = getattr(vars(warnings).get("_showwarnmsg_impl"), "__self__", None)
        sections = getattr(item, "_report_sections", None)
        self._lists.clear()
        for records in (*recorders, warned, item.user_properties, item.own_markers, sections):
            self._keep_as_it_is(records)
        handlers = logging.root.handlers
        self._handlers = [one for one in handlers if type(one).__name__ == "LogCaptureHandler"]

    def rewind(self) -> None:
        for records, at_first in self._lists:
            records[:] = at_first
        for handler in self._handlers:
            getattr(handler, "clear", handler.reset)()
        for reader in self._readers:
            reader.readouterr()
        if self._recwarn:
            with warnings.catch_warnings():  # or each would be shown in one repetition only
                pass
        # Errors in `__del__`. One is enough for pytest to warn, or to fail the test.
        key = getattr(sys.modules.get("_pytest.unraisableexception"), "unraisable_exceptions", None)
        errors: Any = self._item.config.stash.get(key, ()) if key else ()
        while len(errors) > 1:
            errors.pop()

    def _keep_as_it_is(self, records: object) -> None:
        if isinstance(records, list):
            self._lists.append((records, records.copy()))
