"""Times publishing 10 and 100 made-up cases of 30 pins; exits 1 on a missed target.

Run as: python -m tools.bench_publish [--repeats N]
"""

import argparse
import random
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

from leakbench.catalog import REPORTED, Case
from leakbench.catalog.lock import FORMAT, Lock, Wheel, write_lock
from leakbench.results.machine import describe_machine
from leakbench.results.store import Store
from leakbench.tasks.run.pins import trace_of
from leakbench.trace import Run, Sample
from leakbench.units import format_bytes
from tools.timing import alternate, timed

PINS, PACKAGES, STEPS, SAMPLES = 30, 70, 1600, 32
FEW, MANY = 10, 100
MOST_SECONDS, MOST_RATIO, MOST_FRONT_BYTES = 60, 12, 1_000_000

# With as much text as a bundled case has on average.
_CASE = f'''\
format = 1
title = "A made-up library keeps a buffer for every call"
package = "{{name}}"
symptom = "A service that answers many requests grows steadily, and a collection frees nothing."
trigger = "Calling serve() in a loop, with a new request object each time"
cause = """Each call files its scratch buffer in a dictionary on the class, under the request's \
identity, and nothing takes it out again."""
steps = {STEPS}
step_name = "call"

[problem]
threshold = 4000
why = "Made up."

[variants.reuse]
role = "workaround"
about = "Keep one request object, and reset it before each call."
code = "request.reset(payload)  # in place of Request(payload)"
limits = "It covers your own calls only, and one object cannot be shared between threads."
pins = ["1.{PINS // 2}.0"]
'''


def add_case(project: Path, name: str, noise: random.Random) -> None:
    """Its middle third of pins leaks. Locks and traces are as large as those of a real case."""
    folder = project / "cases" / name
    folder.mkdir(parents=True)
    (folder / "case.toml").write_text(_CASE.format(name=name))
    (folder / "workload.py").write_text("def setup(): ...\ndef step(state): ...\n")
    for minor in range(PINS):
        wheels = [Wheel(f"dep{i}", f"1.{(minor + i) // 10}", ["0" * 64]) for i in range(PACKAGES)]
        lock = Lock(format=FORMAT, version=f"1.{minor}.0", platform="linux-64", pypi=wheels)
        write_lock(folder / f"locks/{lock.version}.toml", lock)
    case, store, machine = Case(folder), Store.at(project / "results"), describe_machine("bench")
    for index, pin in enumerate(case.pins):
        rate = 36_000 if PINS // 3 <= index < 2 * PINS // 3 else 0
        for variant in pin.variants:
            gain = rate if variant.name == REPORTED else 0
            samples = [
                Sample(step, heap=10**8 + gain * step + noise.randrange(2000))
                for step in range(0, STEPS + 1, STEPS // SAMPLES)
            ]
            run = Run(status="ok", steps=STEPS, peak=2 * samples[-1].heap, samples=samples)
            store.save(trace_of(pin, variant, machine, run))


def loaded_bytes(site: Path) -> int:
    """The front page, with its scripts, styles and icon."""
    front = site / "index.html"
    linked = {site / name for name in re.findall(r'"(static/[^"]+)"', front.read_text())}
    return sum(path.stat().st_size for path in (front, *linked))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    noise = random.Random(0)
    with tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
        projects = {size: Path(folder, str(size)) for size in (FEW, MANY)}
        for size, project in projects.items():
            for number in range(size):
                add_case(project, f"made-up-{number:03}", noise)
        command = [sys.executable, "-m", "leakbench", "publish"]
        few, many = alternate(repeats, *(partial(timed, command, p) for p in projects.values()))
        fronts = [loaded_bytes(project / "html") for project in projects.values()]
    for size, seconds, front in zip(projects, (few, many), fronts, strict=True):
        print(f"{size} cases of {PINS} pins: {seconds:.1f} s, front page {format_bytes(front)}")
    print(f"{MANY} cases take {many / few:.1f}x the time of {FEW}")
    return int(many >= MOST_SECONDS or many / few > MOST_RATIO or fronts[1] >= MOST_FRONT_BYTES)


if __name__ == "__main__":
    sys.exit(main())
