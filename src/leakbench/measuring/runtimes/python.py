"""Python workloads."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from leakbench.catalog.lock import Lock
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.cache import Cache
from leakbench.measuring.runtimes.base import PROBES, Launch, Runtime
from leakbench.progress import Progress

PYTHON_ENV = {
    "PYTHONHASHSEED": "0",
    "PYTHONFAULTHANDLER": "1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
}


def python_launch(python: Path, workload: Path, args: Sequence[str] = ()) -> Launch:
    argv: list[str | Path] = [python, *args, PROBES / "python_probe.py", workload.absolute()]
    return Launch(argv, PYTHON_ENV, prefix=python.parent.parent)


class Python(Runtime):
    name = "python"
    probe_version = 1

    @contextmanager
    def prepare(
        self, workload: Path, args: Sequence[str], lock: Lock, cache: Cache, progress: Progress
    ) -> Iterator[Launch]:
        with environment(lock, cache, progress) as prefix:
            launch = python_launch(prefix / "bin/python", workload, ["-s", *args])
            yield replace(launch, substitutions=lock.substitutions)
