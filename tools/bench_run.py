"""What `leakbench run` costs on top of the workload's own process."""

import subprocess
import tempfile
import time
from pathlib import Path

import click

from leakbench.catalog import REPORTED, Catalog, Pin
from leakbench.environments.cache import Cache
from leakbench.measuring.runtimes.python import Python
from leakbench.measuring.variables import workload_variables
from leakbench.measuring.workload import Workload
from leakbench.probes.leakbench_probe.procfs import high_water
from leakbench.processes.tree import Descendants
from leakbench.progress import SILENT
from leakbench.units import format_bytes
from tools.timing import BIN, alternate, timed

_PINS = (
    "gpflow-scipy-minimize@2.9.0-tf2.15",
    "timeseries-lru-cache@0.8.5",
    "tfa-cutout-xla@0.19.0",
)
# It skips the interpreter's shutdown, as the probe does, so that this flatters nobody.
_BARE = """
import os, runpy, sys
sys.path.insert(0, os.path.dirname(sys.argv[1]))
workload = runpy.run_path(sys.argv[1])
state = workload["setup"]()
for _ in range(int(sys.argv[2])):
    workload["step"](state)
os._exit(0)
"""


def harness_peak(argv: list[str | Path]) -> int:
    """The high-water marks of the command and of its supervisor, added up."""
    peaks: dict[int, int] = {}
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        tree = Descendants(process.pid)
        while process.poll() is None:
            for pid in [process.pid, *sorted(tree.list())[:1]]:
                peaks[pid] = high_water(pid) or peaks.get(pid, 0)
            time.sleep(0.02)
    return sum(peaks.values())


def compare(pin: Pin, repeats: int, folder: Path) -> str:
    variant = pin.case.variants[REPORTED]
    ours: list[str | Path] = [BIN / "leakbench", "run", pin.label, f"--variant={REPORTED}"]
    ours += ["--results", folder / "results"]
    with Python().prepare(variant.workload, variant.args, pin.lock, Cache(), SILENT) as launch:
        env = workload_variables(launch, Workload.of(pin.case, variant), folder)
        bare = [launch.argv[0], "-s", "-c", _BARE, variant.workload, str(variant.steps)]
        peak = harness_peak(ours)  # also warms the file cache for both
        alone, measured = alternate(
            repeats, lambda: timed(bare, folder, env), lambda: timed(ours, Path.cwd())
        )
    ratio = measured / alone
    return (
        f"| {pin.label} | {alone:.1f} s | {measured:.1f} s | {ratio:.2f} | {format_bytes(peak)} |"
    )


@click.command(help=__doc__)
@click.argument("pins", nargs=-1)
@click.option("--repeats", default=3)
def main(pins: tuple[str, ...], repeats: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for flag in ("--version", "--help"):
            [seconds] = alternate(9, lambda: timed([BIN / "leakbench", flag], folder))  # noqa: B023
            print(f"leakbench {flag}: {seconds:.2f} s")
        print("| pin | workload alone | `leakbench run` | ratio | harness memory |")
        for pin in Catalog().select(pins or _PINS):
            print(compare(pin, repeats, folder), flush=True)


if __name__ == "__main__":
    main()
