"""Runs the passes of `explain`, each in a process of its own and never in a measurement."""

import dataclasses
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from leakbench.catalog.lock import digest
from leakbench.environments.cache import Cache
from leakbench.environments.pypi import run_uv
from leakbench.errors import NoAnswer
from leakbench.masking import throughout
from leakbench.measuring.entry import measure, with_its_loop
from leakbench.measuring.schedules import FixedSchedule
from leakbench.measuring.workload import Limits, Workload
from leakbench.processes.supervised import run_tool
from leakbench.progress import Progress
from leakbench.tasks.explain.facts import NativeFacts, ObjectFacts
from leakbench.trace import Run

_ANALYSIS_SECONDS = 300
# For each Python, the newest release that has been tried.
_MEMRAY = (
    "memray==1.21.0; python_version >= '3.9'",
    "memray==1.19.3; python_version == '3.8'",
    "memray==1.17.2; python_version < '3.8'",
)
Facts = TypeVar("Facts")


@dataclasses.dataclass(frozen=True)
class Subject:
    """A workload, and how to run it."""

    workload: Workload
    python: Path
    budget: float
    max_memory: int


def with_settled_loop(subject: Subject, cache: Cache, progress: Progress) -> Subject:
    """A script's loop is looked for once, so that every pass steps the same one."""
    limits = Limits(subject.budget, subject.max_memory)
    workload = with_its_loop(subject.python, subject.workload, limits, cache, progress)
    return dataclasses.replace(subject, workload=workload)


def run_pass(
    subject: Subject,
    order: dict[str, Any],
    answer: type[Facts],
    cache: Cache,
    progress: Progress,
    default_allocator: bool = False,
) -> tuple[Facts, Run]:
    """Raises NoAnswer when the workload does not get through it."""
    file = subject.workload.file.absolute()
    with tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
        order = order | {"home": str(file.parent), "folder": folder}
        order |= {"budget": subject.budget, "max_memory": subject.max_memory}

        class Quiet(Progress):
            def detail(self, text: str) -> None:
                progress.detail(text if text.startswith("setting up") else "running")

        # Objects are found and weighed under the counting allocator, whatever a case runs under.
        passes = dataclasses.replace(
            subject.workload,
            inspection=order,
            default_allocator=default_allocator,
            shared=[*subject.workload.shared, Path(folder)],
        )
        limits = Limits(4 * subject.budget + _ANALYSIS_SECONDS, subject.max_memory)
        run, _ = measure(subject.python, passes, FixedSchedule(2), limits, cache, Quiet())
        written = Path(folder, "answer.json")
        if run.status != "ok" and not written.exists():  # its last test may end the process
            raise NoAnswer(f"{run.status}: {run.reason}")
        found = throughout(json.loads(written.read_bytes().splitlines()[-1]))
        return msgspec.convert(found, answer, str_keys=True), run


def native_pass(
    subject: Subject,
    order: dict[str, Any],
    facts: ObjectFacts,
    notes: list[str],
    cache: Cache,
    progress: Progress,
) -> NativeFacts:
    """Under memray, where it can see the order's channel. Raises NoAnswer as `run_pass` does."""
    progress.say("following native allocations")
    seconds = min(max(0.2, facts.seconds / 4), subject.budget / 30)
    order = order | {"seconds": seconds, "memray": None}
    with ExitStack() as stack:
        try:
            if order["channel"] in ("heap", "mapped", "addresses"):
                folder = stack.enter_context(memray_folder(subject.python, cache, progress))
                order["memray"] = str(folder)
        except NoAnswer as error:
            notes.append(f"There are no native stacks: {error}")
        return run_pass(subject, order, NativeFacts, cache, progress)[0]


@contextmanager
def memray_folder(python: Path, cache: Cache, progress: Progress) -> Iterator[Path]:
    """A folder with memray for that Python. The environment itself is left as it is."""

    def install(folder: Path) -> None:
        arguments = ["pip", "install", f"--python={python}", "--target=.", "--only-binary=:all:"]
        run_uv([*arguments, *_MEMRAY], folder, cache, progress, "installing memray")

    tags: list[str] = []
    ask = "import sysconfig; print(sysconfig.get_config_var('SOABI'))"
    argv: list[str | Path] = [python, "-I", "-c", ask]
    run_tool(argv, os.environ, Path("/"), what="starting Python", on_output=tags.append)
    with cache.built(f"memray-{digest([*tags[-1:], *_MEMRAY])}", install, progress) as folder:
        yield folder
