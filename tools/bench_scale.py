"""Times the commands at 500 cases of real size, and weighs the wheel; exits 1 on a missed target.

The cases are copies of the committed ones, which are also the few that the ratios compare with.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from leakbench.catalog import Catalog
from leakbench.environments.cache import Cache
from leakbench.locations import bundled_root
from leakbench.units import format_bytes
from tools.copied_cases import fill
from tools.timing import BIN, Cost, cost

CASE, OLD, NEW = "dateutil-tzoffset-cache", "2.7.5", "2.8.0"
MOST_RATIO, MOST_AUDIT_SECONDS, MOST_SHOW_SECONDS = 1.5, 1, 2
MOST_FIRST_SHOW_RATIO = 2.5  # 2 s, where a later one takes 0.8 s
WHEEL_CASES, MOST_WHEEL_BYTES = 60, 10**7
_SERVICE = ("numpy", "pandas", "scikit-learn")
_OTHERS = 300


class Bench:
    def __init__(self, folder: Path, repeats: int, by_cpu: bool) -> None:
        self.few, self.many = folder / "few", folder / "many"
        self.missed = False
        self._repeats, self._by_cpu = repeats, by_cpu
        self._cache = folder / "cache"

    def against_seconds(self, label: str, command: str, most: float | None) -> None:
        """First with an empty index, and then with the one which that run has left."""
        self._empty_index()
        first = self._cost(command, self.many)
        later = _median([self._cost(command, self.many) for _ in range(self._repeats)])
        target = self._held(later.cpu if self._by_cpu else later.wall, most, " s")
        print(f"| {label} | {_seconds(first)} | {_seconds(later)} | {target} |", flush=True)

    def first_show(self) -> None:
        """Against a `show` that the index answers. They take turns, to share any slow spell."""
        rounds = []
        for _ in range(self._repeats):
            self._empty_index()
            rounds.append([self._cost("leakbench show", self.many) for _ in range(2)])
        first, later = map(_median, zip(*rounds, strict=True))
        self._print_ratio("`show`", later, first, MOST_FIRST_SHOW_RATIO)

    def against_few(self, command: str) -> None:
        projects = (self.few, self.many)
        self._cost(command, self.few)  # `run` builds its environment
        rounds = [[self._cost(command, at) for at in projects] for _ in range(self._repeats)]
        few, many = map(_median, zip(*rounds, strict=True))
        self._print_ratio(f"`{command}`", few, many, MOST_RATIO)

    def _print_ratio(self, label: str, base: Cost, held: Cost, most: float) -> None:
        wall, cpu = held.wall / base.wall, held.cpu / base.cpu
        target = self._held(cpu if self._by_cpu else wall, most, "x")
        figures = f"{_seconds(base)} | {_seconds(held)} | {wall:.2f}x ({cpu:.2f}x)"
        print(f"| {label} | {figures} | {target} |", flush=True)

    def _empty_index(self) -> None:
        shutil.rmtree(Cache(self._cache).downloads("index"), ignore_errors=True)

    def _cost(self, command: str, project: Path) -> Cost:
        program, *arguments = command.split()
        env = os.environ | {"LEAKBENCH_CACHE": str(self._cache), "LEAKBENCH_MACHINE": "bench"}
        found = (1, 3) if arguments[0] == "audit" else ()
        return cost([BIN / program, *arguments], project, env, (0, *found))

    def _held(self, figure: float, most: float | None, unit: str) -> str:
        if most is None:
            return ""
        self.missed |= figure > most
        return f"{most}{unit}{': missed' * (figure > most)}"


def _median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def _seconds(one: Cost) -> str:
    return f"{one.wall:.2f} s ({one.cpu:.2f})"


def _requirements(file: Path, packages: Sequence[str] | None) -> None:
    """Each package at its case's middle pin, where many leak; all of them for None."""
    cases = [case for case in Catalog().cases() if ":" not in case.spec.package]
    versions = {case.spec.package: case.pins[len(case.pins) // 2].lock.version for case in cases}
    lines = [f"{name}=={versions[name]}" for name in packages or versions]
    file.write_text("\n".join([*lines, *(f"other-{number}==1" for number in range(_OTHERS))]))


def _wheel_bytes(project: Path) -> int:
    """Of this checkout with the project's cases in it."""
    root = bundled_root()
    with tempfile.TemporaryDirectory(prefix="leakbench-") as name:
        for part in ("src", "cases", "results/reference"):
            for source in (root / part, project / part):
                if source.exists():
                    shutil.copytree(source, Path(name, part), dirs_exist_ok=True)
        for part in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
            shutil.copy(root / part, name)
        subprocess.run([BIN / "uv", "build", "--quiet", "--wheel"], cwd=name, check=True)
        return next(Path(name).glob("dist/*.whl")).stat().st_size


@click.command(help=__doc__)
@click.option("--cases", default=500, show_default=True)
@click.option("--repeats", default=5, show_default=True)
@click.option("--by-cpu", is_flag=True, help="Hold CPU time to the targets, on a busy machine.")
@click.option("--first-show", is_flag=True, help="Time only the first `show`.")
def main(cases: int, repeats: int, by_cpu: bool, first_show: bool) -> None:
    committed = len(Catalog().names)
    with tempfile.TemporaryDirectory(prefix="leakbench-") as name:
        bench, some = Bench(Path(name), repeats, by_cpu), Path(name, "some")
        fill(bench.many, cases)
        print("Wall time, with CPU time in brackets.\n")
        print(f"| at {cases} cases | afterwards | first time | ratio | target |\n{'| --- ' * 5}|")
        bench.first_show()
        if first_show:
            sys.exit(bench.missed)
        for project, total in ((bench.few, committed), (some, WHEEL_CASES)):
            fill(project, total)
        wheels = _wheel_bytes(some), _wheel_bytes(bench.many)
        print(
            f"\nThe wheel: {format_bytes(wheels[0])} with {max(WHEEL_CASES, committed)} cases"
            f" (target {format_bytes(MOST_WHEEL_BYTES)}), {format_bytes(wheels[1])} with {cases}."
        )
        print(f"\n| at {cases} cases | first time | afterwards | target |\n{'| --- ' * 4}|")
        for label, packages in ((", ".join(_SERVICE), _SERVICE), ("every case's package", None)):
            _requirements(bench.many / "asked.txt", packages)
            label = f"`audit` of {label}, and {_OTHERS} others"
            bench.against_seconds(label, "leakbench audit asked.txt", MOST_AUDIT_SECONDS)
        bench.against_seconds("`show`", "leakbench show", MOST_SHOW_SECONDS)
        bench.against_seconds("`show --json`", "leakbench show --json", MOST_SHOW_SECONDS)
        bench.against_seconds("`asv check`", "asv check", None)
        print(
            f"\n| command | {committed} cases | {cases} cases | ratio | target |\n{'| --- ' * 5}|"
        )
        bench.against_few(f"leakbench show {CASE}")
        bench.against_few(f"leakbench run {CASE}@{OLD}")
        bench.against_few(f"asv compare {CASE}@{OLD} {CASE}@{NEW}")
    sys.exit(bench.missed or wheels[0] >= MOST_WHEEL_BYTES)


if __name__ == "__main__":
    main()
