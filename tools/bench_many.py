"""How runs scale: with --jobs, with the number of cases, and under `asv run ALL`."""

import shutil
import tempfile
from pathlib import Path

import click

from leakbench.catalog import Catalog
from leakbench.locations import bundled_root
from tools.timing import BIN, alternate, timed

_SMALL = ("dateutil-tzoffset-cache", "msgpack-unpacker-py312", "numpy-flat-assign",
          "pydantic-validator-cycle", "shapely-buffer-params")  # fmt: skip
_IDLE_CASE = """
format = 1
title = "Does nothing"
package = "none"
steps = 32
problem = { threshold = 100, why = "Any." }
"""


def idle_project(folder: Path, cases: int, pins: int = 1, metrics: int = 0) -> list[str]:
    """Cases that do nothing, so that all their time is overhead."""
    lock = Catalog().case(_SMALL[0]).pins[0]
    names = [f"idle-{number}" for number in range(cases)]
    for name in names:
        case = folder / "cases" / name
        (case / "locks").mkdir(parents=True)
        tables = "".join(f'metrics.extra_{n}.unit = "things"\n' for n in range(metrics))
        (case / "case.toml").write_text(_IDLE_CASE + tables)
        (case / "workload.py").write_text("def setup(): pass\ndef step(state): pass\n")
        for pin in range(pins):
            shutil.copy(lock.case.lock_path(lock.name), case / f"locks/{pin}.toml")
    shutil.copy(bundled_root() / "asv.conf.json", folder)
    shutil.copytree(bundled_root() / "benchmarks", folder / "benchmarks")
    return names


def jobs(folder: Path, repeats: int) -> str:
    def run(count: int) -> float:
        return timed([BIN / "leakbench", "run", *_SMALL, f"--jobs={count}"], folder)

    run(2)  # builds the environments
    one, two = alternate(repeats, lambda: run(1), lambda: run(2))
    return f"--jobs 1: {one:.1f} s; --jobs 2: {two:.1f} s; {one / two:.2f}x as fast"


def overhead(folder: Path, repeats: int) -> str:
    names = {count: idle_project(folder / str(count), count) for count in (10, 100)}

    def per_pin(count: int) -> float:
        return timed([BIN / "leakbench", "run", *names[count]], folder / str(count)) / count

    few, many = alternate(repeats, lambda: per_pin(10), lambda: per_pin(100))
    return f"per pin: {few:.3f} s at 10 cases, {many:.3f} s at 100; {many / few:.2f}x"


def skipping(folder: Path, repeats: int) -> str:
    """The same pins in one case, and spread over stand-ins for each of today's cases."""
    cases = Catalog().cases()
    count, metrics = len(cases), max(len(case.metrics) - 1 for case in cases)
    idle_project(folder / "one", 1, count, metrics)
    idle_project(folder / "many", count, 1, metrics)

    def per_pin(name: str) -> float:
        return timed([BIN / "asv", "run", "ALL"], folder / name) / count

    alone, among = alternate(repeats, lambda: per_pin("one"), lambda: per_pin("many"))
    return (
        f"asv run ALL, per pin: {alone:.2f} s with one case, {among:.2f} s with {count};"
        f" skipping costs {among - alone:+.2f} s"
    )


@click.command(help=__doc__)
@click.option("--repeats", default=3)
def main(repeats: int) -> None:
    for benchmark in (jobs, overhead, skipping):
        with tempfile.TemporaryDirectory() as folder:
            print(benchmark(Path(folder), repeats), flush=True)


if __name__ == "__main__":
    main()
