"""Timing whole commands."""

import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

BIN = Path(sys.executable).parent


class Cost(NamedTuple):
    wall: float
    cpu: float  # with that of its children; other work on the machine moves it less


def cost(
    argv: Sequence[str | Path],
    cwd: Path,
    env: Mapping[str, str] | None = None,
    codes: Collection[int] = (0,),
) -> Cost:
    start, used = time.perf_counter(), _used()
    ran = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    if ran.returncode not in codes:
        sys.exit(f"{' '.join(map(str, argv))} failed:\n{ran.stdout}{ran.stderr}")
    return Cost(time.perf_counter() - start, _used() - used)


def timed(argv: Sequence[str | Path], cwd: Path, env: Mapping[str, str] | None = None) -> float:
    return cost(argv, cwd, env).wall


def _used() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def alternate(repeats: int, *timers: Callable[[], float]) -> list[float]:
    """Each timer's median. They take turns, so that a slow spell of the machine hits them all."""
    rounds = [[timer() for timer in timers] for _ in range(repeats)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]
