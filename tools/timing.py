"""Timing whole commands."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

BIN = Path(sys.executable).parent


def timed(argv: Sequence[str | Path], cwd: Path, env: Mapping[str, str] | None = None) -> float:
    start = time.perf_counter()
    ran = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    if ran.returncode:
        sys.exit(f"{' '.join(map(str, argv))} failed:\n{ran.stdout}{ran.stderr}")
    return time.perf_counter() - start


def alternate(repeats: int, *timers: Callable[[], float]) -> list[float]:
    """Each timer's median. They take turns, so that a slow spell of the machine hits them all."""
    rounds = [[timer() for timer in timers] for _ in range(repeats)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]
