"""How each tool is asked about one workload."""

import os
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec
from msgspec import Struct

from leakbench.environments.builds.interpreter import Interpreter
from leakbench.environments.cache import Cache
from leakbench.processes.supervised import Supervised
from leakbench.results.outcome import outcome_of
from leakbench.trace import Run
from tools.scoreboard.entries import Entry

CUT_OFF = 90
_ROOT = Path(__file__).parents[2]
_PACKAGES = {
    "leakbench": (),
    "psleak": ("psleak==0.1.7",),
    "pytest-memray": ("pytest-memray<=1.11.0",),  # older Pythons get the last that supports them
}
TOOLS = tuple(_PACKAGES)
_LABELS = {True: "leak", False: "clean", None: "inconclusive"}


class Answer(Struct, frozen=True):
    label: str  # leak, clean, or why there is neither
    seconds: float
    verdict: str | None = None
    resource: str | None = None
    rate: float | None = None
    run: Run | None = None


def environment(tool: str, entry: Entry) -> AbstractContextManager[Path]:
    return Interpreter(entry.python, [*entry.requirements, *_PACKAGES[tool]]).executable(Cache())


def ask(tool: str, entry: Entry) -> Answer:
    """The time is that of the tool's whole process, with its environment already built."""
    with environment(tool, entry) as python, tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "result")
        env = {"WORKLOAD": str(entry.file), "RESULT": str(result), "TMPDIR": scratch}
        argv: list[str | Path]
        if tool == "leakbench":
            argv = [*driver(Path(sys.executable), "with_leakbench"), python]
        else:
            # psleak's documentation asks for these; the first also shows memray each object.
            env |= {"PYTHONMALLOC": "malloc", "PYTHONUNBUFFERED": "1"}
            argv = driver(python, f"with_{tool.replace('-', '_')}")
        seconds = timed(argv, env, Path(scratch))
        text = result.read_text() if result.exists() else ""
    if not text:
        return Answer("cut off" if seconds >= CUT_OFF else "failed", seconds)
    if tool != "leakbench":
        return Answer(text, seconds)
    return answer_of(msgspec.json.decode(text, type=Run), seconds)


def answer_of(run: Run, seconds: float) -> Answer:
    found = outcome_of(run)
    label = _LABELS[found.grows] if found.status == "ok" else "failed"
    return Answer(label, seconds, found.verdict, found.resource, found.growth_per_step, run)


def driver(python: Path, name: str) -> list[str | Path]:
    return ["env", f"PYTHONPATH={_ROOT}", python, "-m", f"tools.scoreboard.drivers.{name}"]


def timed(argv: Sequence[str | Path], env: Mapping[str, str], cwd: Path) -> float:
    start = time.monotonic()
    with Supervised(argv, {**os.environ, **env}, cwd) as process:
        while not process.ended and time.monotonic() - start < CUT_OFF:
            process.wait(0.1)
        return round(time.monotonic() - start, 3)
