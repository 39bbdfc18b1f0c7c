import fnmatch
import sys
import time
from pathlib import Path

import click

from leakbench.errors import LeakbenchError
from tools.scoreboard import trials
from tools.scoreboard.contestants import TOOLS
from tools.scoreboard.entries import read_entries
from tools.scoreboard.report import report

_WORKLOADS = Path(__file__).parents[2] / "tests/workloads"
_DEFAULT = [
    _WORKLOADS / name for name in ("calibration", "public-reports", "hard", "real-programs")
]


@click.command()
@click.argument("folders", nargs=-1, type=click.Path(file_okay=False, exists=True, path_type=Path))
@click.option("--tool", "tools", multiple=True, type=click.Choice(TOOLS), default=TOOLS)
@click.option(
    "--part", "parts", multiple=True, type=click.Choice(trials.PARTS), default=trials.PARTS
)
@click.option("--only", multiple=True, metavar="GLOB", help="Only workloads with such a name.")
@click.option("--log", type=click.Path(path_type=Path), help="Keep each run here, and resume.")
@click.option("--seconds", type=float, help="With --log, start no run after this long.")
def main(
    folders: tuple[Path, ...],
    tools: tuple[str, ...],
    parts: tuple[str, ...],
    only: tuple[str, ...],
    log: Path | None,
    seconds: float | None,
) -> None:
    """Score leakbench, psleak and pytest-memray on FOLDERS of workloads with known answers."""
    try:
        entries = [entry for folder in folders or _DEFAULT for entry in read_entries(folder)]
    except (LeakbenchError, OSError) as error:
        raise click.UsageError(str(error)) from error
    entries = [e for e in entries if any(fnmatch.fnmatch(e.name, glob) for glob in only or ["*"])]
    planned = list(trials.plan(entries, tools, parts))
    records = trials.read_records(log) if log else {}
    start = time.monotonic()
    for trial in planned:
        if trial.key in records or (seconds is not None and time.monotonic() - start >= seconds):
            continue
        record = records[trial.key] = trials.perform(trial)
        said = record.answer and (record.answer.label, record.answer.rate, record.answer.seconds)
        print(f"{trial.key}: {said or record.step_seconds}", file=sys.stderr)
        if log:
            trials.append_record(log, record)
    done = [(trial, records[trial.key]) for trial in planned if trial.key in records]
    print(report(done))
    if len(done) < len(planned):
        sys.exit(f"{len(planned) - len(done)} runs are left; give the same command again.")


main()
