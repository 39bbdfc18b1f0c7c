"""How long `leakbench explain` takes beside `leakbench check`, on the same leaks."""

import fnmatch
import statistics
from functools import partial
from pathlib import Path

import click

from leakbench.environments.cache import Cache
from leakbench.progress import SILENT
from leakbench.tasks.explain.passes import memray_folder
from tools.scoreboard.contestants import environment
from tools.scoreboard.entries import read_entries
from tools.timing import BIN, alternate, cost

_REPORTS = Path(__file__).parents[1] / "tests/workloads/public-reports"
_TARGET = 2


def _seconds(command: str, arguments: list[str]) -> float:
    return cost([BIN / "leakbench", command, *arguments], Path.cwd(), codes=(0, 1, 3)).wall


@click.command()
@click.argument("folders", nargs=-1, type=click.Path(file_okay=False, exists=True, path_type=Path))
@click.option("--only", multiple=True, metavar="GLOB", help="Only workloads with such a name.")
@click.option("--budget", default=30.0, help="Given to both commands.")
@click.option("--repeats", default=1, help="Take the median of this many runs of each.")
def main(folders: tuple[Path, ...], only: tuple[str, ...], budget: float, repeats: int) -> None:
    """Time both commands on each leak of FOLDERS that has a `kind`, without the builds."""
    entries = [e for folder in folders or [_REPORTS] for e in read_entries(folder) if e.kinds]
    entries = [e for e in entries if any(fnmatch.fnmatch(e.name, glob) for glob in only or ["*"])]
    if not entries:
        raise click.UsageError("no such workload has a `kind` in its truth.json.")
    print("| workload | check | explain | explain / check |\n| --- | --- | --- | --- |")
    ratios = []
    for entry in entries:
        with environment("leakbench", entry) as python, memray_folder(python, Cache(), SILENT):
            arguments = [str(entry.file), f"--python={python}", f"--budget={budget}"]
            timers = (partial(_seconds, name, arguments) for name in ("check", "explain"))
            check, explain = alternate(repeats, *timers)
        ratios.append(explain / check)
        print(f"| {entry.name} | {check:.1f} s | {explain:.1f} s | {ratios[-1]:.2f} |", flush=True)
    within = sum(ratio <= _TARGET for ratio in ratios)
    print(
        f"\nWithin {_TARGET} times check's time: {within} of {len(ratios)}."
        f" Median {statistics.median(ratios):.2f}, most {max(ratios):.2f}."
    )


if __name__ == "__main__":
    main()
