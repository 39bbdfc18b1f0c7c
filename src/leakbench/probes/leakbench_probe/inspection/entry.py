"""Steps that wrap the user's. The first warms those up, and the second is a whole pass.

The harness samples between the two, and so sees what no process can see of itself, such as a GPU.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import Any, Callable

from ..gauge.caches import Caches
from ..gauge.inputs import Inputs
from ..steps.source import Steps
from . import workers
from .passes import Pass


class Inspected(Steps):
    def __init__(self, steps: Steps, order: dict[str, Any]) -> None:
        super().__init__()
        self._steps, self._order = steps, order

    def start(self) -> None:
        self.set_up()

    def set_up(self) -> None:
        workers.enlist_children(self._order["folder"])
        self._pass = Pass(self._order, self._steps, Inputs(), Caches())

    def run(self, steps: int, stop: Callable[[], bool] = bool) -> None:
        if steps and not self.done:
            self._pass.warm_up()
        elif steps:
            found, path = self._pass.answer(), os.path.join(self._order["folder"], "answer.json")
            workers.write(path, found)
            with suppress(Exception), open(path, "ab", 0) as file:  # its last line counts
                second = self._pass.second_answer(found, file.fileno())
                file.write(b"\n" + json.dumps(second).encode() if second else b"")
        self.done += steps

    def inputs(self) -> list[Any]:
        return []

    def counters(self) -> dict[str, float]:
        return {"steps": self._pass.stepper.steps}

    def wind_down(self) -> None:
        self._steps.wind_down()
