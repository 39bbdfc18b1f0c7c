"""Checks one `trackmem_` benchmark: asv's own runner runs it under the probe."""

import importlib.metadata
import json
import time
from collections.abc import Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from leakbench.environments.cache import Cache
from leakbench.errors import NoAnswer
from leakbench.measuring.origins import site_folders
from leakbench.measuring.runtimes.python import PYTHON_ENV
from leakbench.measuring.variables import ALLOCATOR
from leakbench.measuring.workload import Workload
from leakbench.processes.supervised import abandoned
from leakbench.tasks.check.leaks import check_run
from leakbench.trace import Run


@dataclass(frozen=True)
class Call:
    """What asv would have started."""

    python: Path
    arguments: Sequence[str]  # the last one is the file for the result
    variables: Mapping[str, str]
    folder: Path


class Skipped(Exception):
    """The benchmark asked for that, in one of asv's ways."""


def measure(call: Call, budget: float, max_memory: int, timeout: float) -> Run:
    """Raises Skipped, TimeoutError, or NoAnswer if the benchmark or its teardown failed."""
    # asv leaves PYTHONPATH out. Settings of the allocator would keep the probe from counting.
    variables = {"PYTHONPATH": "", **call.variables, **PYTHON_ENV, **ALLOCATOR}
    workload = Workload(
        Path(call.arguments[0]),
        runner="benchmark",
        runner_args=call.arguments[1:],
        env=variables,
        packages=_installed_by_asv(call),
    )
    cache, deadline = Cache(), time.monotonic() + timeout
    before = abandoned.set(lambda: time.monotonic() > deadline)
    try:
        with chdir(call.folder):
            run = check_run(call.python, workload, budget, max_memory, cache, setup=timeout)
    except KeyboardInterrupt:
        if time.monotonic() > deadline:
            raise TimeoutError from None
        raise
    finally:
        abandoned.reset(before)
    ending = json.loads(Path(call.arguments[-1]).read_bytes() or "null")
    if isinstance(ending, str):
        raise NoAnswer(f"the benchmark raised {ending}")
    if isinstance(ending, float):
        raise Skipped
    if run.status == "ok" and ending is not True:
        raise NoAnswer("its process died or hung before the teardown ended")
    return run


def _installed_by_asv(call: Call) -> list[str]:
    """asv's `project` need not be a package's name, but pip notes where a wheel came from."""
    if not (home := call.variables.get("ASV_ENV_DIR")):  # an existing one: asv installed nothing
        return []
    folders = list(map(str, site_folders(Path(home))))
    built = [
        one.name
        for one in importlib.metadata.distributions(path=folders)
        if f"/{Path(home).name}/" in (one.read_text("direct_url.json") or "")
    ]
    return built or [call.variables["ASV_PROJECT"]]
