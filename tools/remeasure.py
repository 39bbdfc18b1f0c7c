"""Rebuild pins from an empty cache, measure them, and compare with the reference results.

Exits 1 when a run gives another answer than the stored one, or no longer gives any.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import click

from leakbench.catalog import Catalog
from leakbench.environments.cache import Cache
from leakbench.locations import REFERENCE
from leakbench.results.account import load_result
from leakbench.results.store import Store
from leakbench.units import format_bytes
from tools.timing import BIN


def compare(rows: list[dict[str, Any]], results: Path) -> bool:
    catalog, reference, fresh = Catalog(), Store.at(), Store.at(results)
    compared = answers = verdicts = unanswered = 0
    slowest, peaks = (0.0, ""), defaultdict(list)
    for row in rows:
        pin = catalog.pin(f"{row['case']}@{row['pin']}")
        variant, label = pin.case.variants[row["variant"]], f"{pin.label} {row['variant']}"
        if now := load_result(fresh, row["machine"], pin, variant):
            slowest = max(slowest, (now.stored.trace.run.wall_seconds, label))
        stored = load_result(reference, REFERENCE, pin, variant)
        if stored is None or stored.measurement.reproduced is None:
            unanswered += 1
            continue
        before = stored.measurement
        compared += 1
        answers += before.reproduced == row["reproduced"]
        verdicts += before.verdict == row["verdict"]
        if row["status"] == "ok" and before.peak_bytes:
            peaks[row["case"]].append(
                (abs(row["peak_bytes"] / before.peak_bytes - 1), before.peak_bytes)
            )
        if (before.reproduced, before.verdict) != (row["reproduced"], row["verdict"]):
            print(
                f"{label}: reproduced {before.reproduced} -> {row['reproduced']},"
                f" verdict {before.verdict} -> {row['verdict']} {row['reason'] or ''}"
            )
    pins = len({(row["case"], row["pin"]) for row in rows})
    print(f"{pins} pins, {len(rows)} runs; {unanswered} have no stored answer to compare with.")
    print(f"Of {compared}, {answers} gave the stored `reproduced`, {verdicts} the stored verdict.")
    print(f"Slowest run: {slowest[1]}, {slowest[0]:.0f} s.")
    print(
        "\n| case | runs | least peak | difference in peak: median | largest |\n"
        + "| --- " * 5
        + "|"
    )
    for case, pairs in sorted(peaks.items()):
        shares, least = [share for share, _ in pairs], min(size for _, size in pairs)
        spread = f"{statistics.median(shares):.1%} | {max(shares):.1%}"
        print(f"| {case} | {len(pairs)} | {format_bytes(least)} | {spread} |")
    return answers == compared


def measured(target: str, jobs: int, results: Path) -> tuple[list[dict[str, Any]], int, bool]:
    """With an empty cache of its own: the rows, that cache's size, and whether `expect` held."""
    with tempfile.TemporaryDirectory() as name:
        argv = [str(BIN / "leakbench"), "run", target, f"--jobs={jobs}", f"--results={results}"]
        env = os.environ | {"LEAKBENCH_CACHE": name}
        ran = subprocess.run([*argv, "--json"], env=env, stdout=subprocess.PIPE, check=False)
        if not ran.stdout:
            sys.exit(ran.returncode)
        return json.loads(ran.stdout)["measurements"], Cache(Path(name)).size(), ran.returncode != 1


@click.command(help=__doc__)
@click.argument("targets", nargs=-1)
@click.option("--jobs", default=2)
@click.option("--results", type=click.Path(path_type=Path), help="Keep the new results here.")
def main(targets: tuple[str, ...], jobs: int, results: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        results, start = results or Path(name), time.monotonic()
        runs = [measured(target, jobs, results) for target in targets or Catalog().names]
        minutes, largest = (time.monotonic() - start) / 60, max(size for _, size, _ in runs)
        rows = [row for own, _, _ in runs for row in own]
        same = compare(rows, results)
    print(f"\n{minutes:.0f} minutes with --jobs {jobs}; largest cache: {format_bytes(largest)}.")
    sys.exit(0 if same and all(held for _, _, held in runs) else 1)


if __name__ == "__main__":
    main()
