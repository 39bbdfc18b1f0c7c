"""Rebuild pins from an empty cache, measure them, and compare with the reference results.

Exits 1 when a run gives another answer than the stored one, or no longer gives any.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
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
    slowest = (0.0, "")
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
        if (before.reproduced, before.verdict) != (row["reproduced"], row["verdict"]):
            print(
                f"{label}: reproduced {before.reproduced} -> {row['reproduced']},"
                f" verdict {before.verdict} -> {row['verdict']} {row['reason'] or ''}"
            )
    pins = len({(row["case"], row["pin"]) for row in rows})
    print(f"{pins} pins, {len(rows)} runs; {unanswered} have no stored answer to compare with.")
    print(f"Of {compared}, {answers} gave the stored `reproduced`, {verdicts} the stored verdict.")
    print(f"Slowest run: {slowest[1]}, {slowest[0]:.0f} s.")
    return answers == compared


@click.command(help=__doc__)
@click.argument("targets", nargs=-1)
@click.option("--jobs", default=2)
@click.option("--results", type=click.Path(path_type=Path), help="Keep the new results here.")
def main(targets: tuple[str, ...], jobs: int, results: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        cache = Cache(Path(name, "cache"))
        results = results or Path(name, "results")
        argv = [str(BIN / "leakbench"), "run", *targets, f"--jobs={jobs}", f"--results={results}"]
        env = os.environ | {"LEAKBENCH_CACHE": str(cache.root)}
        start = time.monotonic()
        ran = subprocess.run([*argv, "--json"], env=env, stdout=subprocess.PIPE, check=False)
        minutes = (time.monotonic() - start) / 60
        if not ran.stdout:
            sys.exit(ran.returncode)
        same = compare(json.loads(ran.stdout)["measurements"], results)
        print(f"{minutes:.0f} minutes with --jobs {jobs}; {format_bytes(cache.size())} of cache.")
    sys.exit(0 if same and ran.returncode != 1 else 1)


if __name__ == "__main__":
    main()
