"""Has pytest run one test, and repeats its body."""

from __future__ import annotations

import asyncio
import functools
import inspect
import json
import os
import sys
import traceback
from contextlib import contextmanager, suppress
from io import FileIO
from json import dumps
from typing import Any, Iterator

import pytest

from ... import places
from ...doubts.listener import Listener
from ..gate import Gate, LetGo
from ..held import HeldSteps
from .outputs import Sparing
from .records import Records

_RUN_BY_A_PLUGIN = ("asyncio", "anyio", "trio")
_REPORTING = ("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish")
_BY_WEIGHT = ("skipped", "xfailed", "failed")
_STRICT = "[XPASS(strict)]"


class TestSteps(HeldSteps):
    def __init__(self, path: str, listener: Listener) -> None:
        """`path` holds a MarkedTest of tasks/marked_test.py."""
        super().__init__(Gate(listener.clock))
        self._path = path

    def program(self) -> None:
        with open(self._path) as file:
            test = json.load(file)
        os.chdir(test["folder"])
        plugin = Repeater(os.path.dirname(self._path), test, self)
        plugin.sparing.turn(on=True)
        sys.path[:] = test["path"]
        sys.exit(pytest.main(test["arguments"], plugins=[plugin, plugin.records]) or 1)


class Repeater:
    def __init__(self, folder: str, test: dict[str, Any], steps: HeldSteps) -> None:
        self.folder, self.test, self.steps, self.passes = folder, test, steps, 0
        self.records, self.sparing = Records(test["file"], test["lasting"]), Sparing(folder)
        self.calling = False
        self.ending: dict[str, Any] = {}  # an Ending of tasks/marked_test.py

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        vars(config)["leakbench_driver"] = True
        config.args = [self.test["file"]]
        # pytest empties its base folder, and the first run's reports are not ours to write.
        config.option.basetemp = os.path.join(self.folder, "tmp")
        for name in ("xmlpath", "usepdb", "trace", "htmlpath", "report_log"):
            setattr(config.option, name, None)
        config.option.log_file = os.devnull

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        """The test and its fixtures run as they would. The first pytest does the reporting."""
        plugins = item.config.pluginmanager
        others = plugins.get_plugins() - {self}
        for name in _REPORTING:
            setattr(item.config.hook, name, plugins.subset_hook_caller(name, others))
        self.sparing.turn(on=False)
        yield
        self.sparing.turn(on=True)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Iterator[None]:
        wanted = [item for item in items if names_of(item) == self.test["names"]]
        yield
        items[:] = wanted[:1]
        if not wanted:
            self.stop("failed", "a second pytest did not collect it; its id must not vary by run")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Function) -> Iterator[None]:
        instance = item.instance
        self.steps.given = [instance, *item.funcargs.values()]
        item.obj = self.repeating(item, item.obj)
        if hasattr(instance, "asyncSetUp"):  # unittest looks the method up by itself
            setattr(instance, item.name, item.obj)
        self.calling = True
        yield
        self.calling = False

    def pytest_sessionfinish(self) -> None:
        """The fixtures are torn down by now. The rest would replace the first run's cache."""
        self.write_ending()
        os._exit(0)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.stop("failed", report.longreprtext)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """A report that comes during the call is a subtest's."""
        text, expected = report.longreprtext, getattr(report, "wasxfail", None)
        if report.failed and text.startswith(_STRICT):
            self.ending["xpassed"] = {"reason": text[len(_STRICT) :].strip(), "strict": True}
        elif report.failed:
            self.stop("failed", text)
        elif expected is not None and report.passed:
            self.ending["xpassed"] = {"reason": expected, "strict": False}
        elif expected is not None:
            self.stop("xfailed", expected.replace("reason: ", "", 1))
        elif report.skipped and not self.calling:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else text
            self.stop("skipped", reason.replace("Skipped: ", "", 1))
        if not self.calling:
            self.ending["torn_down"] = report.when == "teardown"
            self.write_ending()

    def stop(self, outcome: str, text: str) -> None:
        """Keeps the first of the weightiest, so that a skip hides no failure."""
        before = self.ending.get("stopped")
        if not before or _BY_WEIGHT.index(outcome) > _BY_WEIGHT.index(before["outcome"]):
            self.ending["stopped"] = {"outcome": outcome, "text": text, "passes": self.passes}

    def write_ending(self) -> None:
        """Not by `open` and `json.dumps`, which the test may have patched."""
        with FileIO(f"{self.folder}/ending.json", "w") as file:
            file.write(dumps(self.ending).encode())

    def repeating(self, item: pytest.Function, body: Any) -> Any:
        @functools.wraps(body)
        def plainly(*given: Any, **fixtures: Any) -> None:
            with self.recording():
                for _ in self.repetitions():
                    result = body(*given, **fixtures)
                    if inspect.isawaitable(result) or inspect.isgenerator(result):
                        pytest.fail("the test returned something that was never run")
                    with self.cleaning_up():
                        for cleanup in self.records.clean_up():
                            asyncio.get_event_loop().run_until_complete(cleanup)

        @functools.wraps(body)
        async def awaiting(*given: Any, **fixtures: Any) -> None:
            with self.recording():
                for _ in self.repetitions():
                    await body(*given, **fixtures)
                    with self.cleaning_up():
                        for cleanup in self.records.clean_up():
                            await cleanup

        def on_its_own_loop(**fixtures: Any) -> None:
            asyncio.run(awaiting(**fixtures))

        if not inspect.iscoroutinefunction(body):
            return plainly
        plugins = item.config.pluginmanager
        by_a_plugin = any(
            item.get_closest_marker(name) and plugins.has_plugin(name) for name in _RUN_BY_A_PLUGIN
        )
        return awaiting if by_a_plugin or hasattr(item.instance, "asyncSetUp") else on_its_own_loop

    def repetitions(self) -> Iterator[None]:
        with suppress(LetGo):
            for _ in self.steps.gate.each_pass():
                self.passes += 1
                self.records.begin()
                yield
                failed = self.ending.get("stopped", {}).get("outcome") == "failed"
                if failed or self.records.not_repeated():
                    return
                self.records.rewind()
        # One more, whose records stay: a teardown may check the calls, or need what is cleaned up.
        self.passes += 1
        yield

    @contextmanager
    def recording(self) -> Iterator[None]:
        self.records.start()
        try:
            yield
        finally:
            self.ending["not_repeated"] = self.records.not_repeated()
            self.records.hand_over()

    @contextmanager
    def cleaning_up(self) -> Iterator[None]:
        """As an error of the body, a cleanup's would satisfy `expectedFailure`."""
        try:
            yield
        except (Exception, pytest.fail.Exception) as error:
            self.stop("failed", f"a cleanup failed:\n{below_the_probe(error)}")


def below_the_probe(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [one for one in frames if not places.ours(one.filename)]
    lines = traceback.format_list(theirs) + traceback.format_exception_only(type(error), error)
    return "".join(lines)


def names_of(item: pytest.Item) -> list[str]:
    return [n.name for n in item.listchain() if isinstance(n, (pytest.Class, pytest.Item))]
