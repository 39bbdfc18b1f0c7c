"""The workload's process and its lasting children, asked all at once."""

from __future__ import annotations

import json
import os
import time
from typing import Any

from . import gauges, workers
from .inspector import Inspector

MAIN = 0
_TAKING, _ANSWERING = 1.0, 120.0  # seconds
_MOST_WATCHED, _MOST_INSPECTED = 64, 8


class Tree:
    def __init__(self, inspector: Inspector, folder: str) -> None:
        self.inspector, self.folder = inspector, folder
        self.workers: list[int] = []  # those that answer
        self.closed: dict[int, str] = {}  # the others, each with why
        self.inspected = [MAIN]

    def find_children(self) -> None:
        self.workers = list(filter(_runs, gauges.descendants()))[:_MOST_WATCHED]
        self.ask("start", pids=self.workers)

    def inspect_growing(self, before: dict[int, dict[str, int]]) -> None:
        """From now on the main process, and the workers that have gained the most since then."""
        now = self.read()

        def gained(pid: int) -> int:
            return sum(now[pid][name] - before[pid][name] for name in ("heap", "mapped"))

        self.inspected = [MAIN, *sorted(self.workers, key=gained, reverse=True)[:_MOST_INSPECTED]]

    def read(self) -> dict[int, dict[str, int]]:
        found = self.ask("read", pids=[MAIN, *self.workers])
        for pid in filter(_runs, self.closed):
            found[pid] = {"mapped": gauges.anonymous(pid)}
        return found

    def ask(self, method: str, *arguments: Any, pids: list[int] | None = None) -> dict[int, Any]:
        """Of the inspected processes, by default. One that fails is asked nothing more."""
        pids = self.inspected if pids is None else pids
        waiting = [pid for pid in pids if pid in self.workers]
        for pid in waiting:
            workers.write(self._path(pid, "order"), [self.inspector.home, method, arguments])
        answers = {MAIN: self.inspector.call(method, *arguments)} if MAIN in pids else {}
        started = time.monotonic()
        for pid in waiting:
            answer = self._answer(pid, started)
            if "error" in answer:
                self.workers = [other for other in self.workers if other != pid]
                self.closed[pid] = answer["error"]
            else:
                answers[pid] = answer["result"]
        return answers

    def _answer(self, pid: int, started: float) -> dict[str, Any]:
        path = self._path(pid, "answer")
        while not os.path.exists(path):
            waited = time.monotonic() - started
            if not _runs(pid):
                return {"error": "it ended"}
            if os.path.exists(self._path(pid, "order")):
                # A worker that is busy in native code, or just starting, takes its order late.
                patient = b"python" in _program(pid) and len(gauges.listed(pid, "task")) > 1
                if waited > _TAKING * (10 if patient else 1):
                    return {"error": "it is not Python, or ignores PYTHONPATH"}
            if waited > _ANSWERING:
                return {"error": "it did not answer"}
            time.sleep(0.005)
        with open(path) as file:
            answer: dict[str, Any] = json.load(file)
        os.unlink(path)
        return answer

    def _path(self, pid: int, ending: str) -> str:
        return os.path.join(self.folder, f"{pid}.{ending}")


def command(pid: int) -> str:
    return gauges.proc(pid, "comm").decode(errors="replace").strip()


def _program(pid: int) -> bytes:
    return os.path.basename(gauges.proc(pid, "cmdline").partition(b"\0")[0])


def _runs(pid: int) -> bool:
    return gauges.proc(pid, "stat").rpartition(b") ")[2][:1] not in (b"", b"Z", b"X")
