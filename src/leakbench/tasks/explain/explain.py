"""Runs the passes of `explain`, each in a process of its own and never in a measurement."""

import dataclasses
import datetime
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from leakbench.catalog.lock import digest
from leakbench.environments.cache import Cache
from leakbench.environments.pypi import run_uv
from leakbench.errors import NoAnswer
from leakbench.measuring.entry import measure
from leakbench.measuring.runtimes.base import PROBES
from leakbench.measuring.schedules import FixedSchedule
from leakbench.measuring.workload import Limits, Workload
from leakbench.processes.supervised import run_tool
from leakbench.progress import Progress
from leakbench.results.explanations import Allocation, Explanation, GrowingType
from leakbench.trace import Sample
from leakbench.units import format_bytes, format_number

_PASSES = PROBES / "explain/leakbench_passes.py"
_WINDOWS = 7  # two to warm up, two between censuses, three under tracemalloc
_ANALYSIS_SECONDS = 300
_TYPES_SHOWN = 12


@dataclasses.dataclass(frozen=True)
class Subject:
    """A workload, and how to run it."""

    workload: Workload
    python: Path
    budget: float
    max_memory: int


def explain(subject: Subject, cache: Cache, progress: Progress) -> Explanation:
    """Raises NoAnswer when the workload does not get through the first pass."""
    progress.say("following Python objects")
    found, (before, after) = _run_pass(subject, {}, cache, progress)
    now = datetime.datetime.now(datetime.UTC).replace(microsecond=0)
    explanation = msgspec.convert(found | {"date": now}, Explanation)
    steps = after.counters["steps"] - before.counters["steps"]
    rate = (after.live - before.live) / steps
    seen = sum(kind.bytes_per_step for kind in explanation.types)
    notes = _notes(before, after, steps)
    native: list[Allocation] = []
    if rate >= 1 and seen < rate / 2:
        progress.say("following native allocations")
        notes.append(
            f"Live memory grew by {format_bytes(rate)} a step, and Python objects account for"
            f" {format_bytes(seen)} of it."
        )
        try:
            with _memray(subject.python, cache, progress) as folder:
                found, _ = _run_pass(subject, {"memray": str(folder)}, cache, progress)
            native = msgspec.convert(found["native"], list[Allocation])
            if not native:
                notes.append(
                    "memray saw nothing pile up. It misses calls made through a saved function"
                    " pointer, as ctypes makes them, and allocators that manage their own memory."
                )
        except NoAnswer as error:
            notes.append(f"There are no native stacks: {error}")
    named = {link.rpartition(" ")[2] for chain in explanation.chains for link in chain.links}
    types = _worth_showing(explanation.types, named)
    return msgspec.structs.replace(explanation, types=types, native=native, notes=notes)


def _worth_showing(types: list[GrowingType], named: set[str]) -> list[GrowingType]:
    """The largest, and those on a chain, however small they are themselves."""
    ordered = sorted(types, key=lambda kind: -kind.bytes_per_step)
    return [kind for rank, kind in enumerate(ordered) if rank < _TYPES_SHOWN or kind.name in named]


def _notes(before: Sample, after: Sample, steps: float) -> list[str]:
    notes = [
        f"{format_number(gained / steps)} {what} a step stay behind."
        for what, gained in (
            ("descriptors", after.fds - before.fds),
            ("threads", after.threads - before.threads),
        )
        if gained >= 2
    ]
    if after.children - before.children > (after.live - before.live) / 2 > 0:
        notes.append("The growth is in a child process, which this cannot look into.")
    return notes


def _run_pass(
    subject: Subject, order: dict[str, Any], cache: Cache, progress: Progress
) -> tuple[dict[str, Any], tuple[Sample, Sample]]:
    """The pass's answer, and the samples either side of its second warm-up window."""
    with tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
        answer = Path(folder, "answer.json")
        order = order | {
            "workload": str(subject.workload.file.absolute()),
            "window": subject.budget / _WINDOWS,
            "answer": str(answer),
        }

        class Quiet(Progress):
            def detail(self, text: str) -> None:
                progress.detail(text if text.startswith("setting up") else "running")

        env = {**subject.workload.env, "LEAKBENCH_EXPLAIN": json.dumps(order)}
        passes = dataclasses.replace(subject.workload, file=_PASSES, env=env)
        limits = Limits(subject.budget + _ANALYSIS_SECONDS, subject.max_memory)
        run, _ = measure(subject.python, passes, FixedSchedule(3), limits, cache, Quiet())
        if run.status != "ok":
            lines = (run.reason or "").splitlines()
            reason = "\n".join(line for line in lines if _PASSES.name not in line)
            raise NoAnswer(f"{run.status}: {reason}")
        return json.loads(answer.read_bytes()), (run.samples[1], run.samples[2])


@contextmanager
def _memray(python: Path, cache: Cache, progress: Progress) -> Iterator[Path]:
    """A folder with memray for that Python. The environment itself is left as it is."""

    def install(folder: Path) -> None:
        arguments = ["pip", "install", f"--python={python}", "--target=.", "--only-binary=:all:"]
        run_uv([*arguments, "memray"], folder, cache, progress, "installing memray")

    tags: list[str] = []
    ask = "import sysconfig; print(sysconfig.get_config_var('SOABI'))"
    argv: list[str | Path] = [python, "-I", "-c", ask]
    run_tool(argv, os.environ, Path("/"), what="starting Python", on_output=tags.append)
    with cache.built(f"memray-{digest(tags[-1:])}", install, progress) as folder:
        yield folder
