"""Each call of a `trackmem_` benchmark's body is a step. asv's own runner makes the calls."""

from __future__ import annotations

import importlib.machinery
import inspect
import os
import re
import runpy
import sys
import traceback
from contextlib import suppress
from functools import partial
from io import FileIO
from json import dumps
from types import ModuleType
from typing import TYPE_CHECKING, Any

from asv_runner.benchmarks import benchmark_types
from asv_runner.benchmarks._base import Benchmark

from .. import places
from .gate import Gate, LetGo
from .held import HeldSteps

if TYPE_CHECKING:  # asv also imports this where nothing can be measured
    from ..doubts.listener import Listener


class TrackMem(Benchmark):  # type: ignore[misc]
    name_regex = re.compile("^trackmem_.+$")
    steps: HeldSteps  # set only to measure

    def __init__(self, name: str, func: Any, attr_sources: list[Any]) -> None:
        super().__init__(name, func, attr_sources)
        self.type, self.unit = "trackmem", "bytes"
        for key in ("leak_budget", "leak_max_memory"):
            given = (getattr(source, key, None) for source in attr_sources)
            # As text, since asv drops what is no plain JSON, such as a NumPy number.
            setattr(self, key, next((str(one) for one in given if one is not None), None))

    def do_setup(self) -> Any:
        for hooks in (self._setups, self._teardowns):
            hooks[:] = [partial(self._awaiting, hook) for hook in hooks]
        return super().do_setup()

    def _awaiting(self, hook: Any, *params: Any) -> None:
        result = hook(*params)
        if inspect.isawaitable(result):
            self.steps.wait_for(result)

    def run(self, *params: Any) -> bool:
        body, steps = self.func, self.steps
        steps.given = [*params, *self._attributes()]
        plain: type | None = type(None)
        with suppress(LetGo):
            for _ in steps.gate.each_pass():
                result = body(*params)
                if type(result) is not plain:
                    plain = steps.finish(result)
                del result
                if plain:
                    steps.let_tasks_run()
        return True

    def _attributes(self) -> list[Any]:
        inputs = []
        for source in self._attr_sources:
            for owner in (source, *type(source).__mro__):
                for name, value in getattr(owner, "__dict__", {}).items():
                    code = callable(value) and (owner is not source or inspect.ismodule(owner))
                    if not (code or name.startswith("__")):
                        inputs.append(value)
        return inputs


def run_asv(argv: list[str]) -> None:
    """`argv` starts with asv's benchmark.py."""
    benchmark_types.append(TrackMem)
    sys.argv[:] = argv
    runpy.run_path(argv[0], run_name="__main__")


class BenchmarkSteps(HeldSteps):
    def __init__(self, argv: list[str], listener: Listener) -> None:
        super().__init__(Gate(listener.clock))
        self._argv, self._listener = argv, listener
        TrackMem.steps = self

    def program(self) -> None:
        """Leaves true in asv's file after the teardown, NaN for a skip, or the text of an error."""
        pid, (_, _, suite, *_, result_file) = os.getpid(), self._argv
        self._mark(os.path.basename(suite))
        try:
            run_asv(self._argv)
        except Exception as error:
            if os.getpid() != pid:
                raise
            frames = traceback.extract_tb(error.__traceback__)
            ours = (places.PROBES, "runpy", "asv_runner", "importlib", "/asv/benchmark.py")
            theirs = [one for one in frames if not any(part in one.filename for part in ours)]
            lines = traceback.format_exception_only(type(error), error)
            text = "".join(lines + traceback.format_list(theirs)).strip()
            with FileIO(result_file, "w") as file:  # the suite may have patched `open`
                file.write(dumps(text).encode())
        except SystemExit:
            pass
        os._exit(0)  # leaked threads would block an orderly exit

    def _mark(self, package: str) -> None:
        """As a workload and the files beside it are marked, to see work that fails in silence."""
        loader: Any = importlib.machinery.SourceFileLoader
        stock, compiled = loader.exec_module, self._listener.compiled

        def exec_module(self: Any, module: ModuleType) -> None:
            if self.name.partition(".")[0] == package:
                exec(compiled(self.path, module), vars(module))
            else:
                stock(self, module)

        loader.exec_module = exec_module
