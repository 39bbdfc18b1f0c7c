"""A project with any number of cases of real size, copied from the committed ones."""

import hashlib
import re
import shutil
from itertools import cycle
from pathlib import Path

from msgspec.structs import replace

from leakbench.catalog import Case, Catalog
from leakbench.catalog.boundaries import boundary_pins
from leakbench.locations import REFERENCE, bundled_root
from leakbench.results.account import account_of
from leakbench.results.asv_export import export_accounts
from leakbench.results.freshness import fingerprint
from leakbench.results.store import Store
from leakbench.trace import encode_trace


def fill(project: Path, total: int) -> None:
    """Adds copies until there are `total` cases, with the bundled ones.

    No two copies have a lock or a trace in common, so that neither a cache nor a compressor gains
    from their likeness. A copy keeps its package: `audit` has many more cases to read that way.
    """
    root = bundled_root()
    store = Store([root / "results"])
    accounts = [account_of(case, store, REFERENCE) for case in Catalog([root / "cases"]).cases()]
    shutil.copytree(root / "benchmarks", project / "benchmarks")
    shutil.copy(root / "asv.conf.json", project)
    (project / "cases").mkdir()
    for number, account in zip(range(total - len(accounts)), cycle(accounts)):
        case = _copy(account.case, project / "cases" / f"{account.case.name}-{number}")
        pins = {pin.name: pin for group in (case.pins, *boundary_pins(case)) for pin in group}
        tracks = (*account.tracks.values(), *account.boundaries)
        for result in (r for track in tracks for cell in track.cells for r in cell.results):
            pin, variant = pins[result.pin.name], case.variants[result.variant.name]
            trace = result.stored.trace
            samples = [replace(one, heap=one.heap + number) for one in trace.run.samples]
            trace = replace(trace, case=case.name, run=replace(trace.run, samples=samples))
            if not result.measurement.stale:
                trace = replace(trace, fingerprint=fingerprint(pin, variant))
            folder = project / "results" / REFERENCE / "traces" / case.name / pin.name
            folder.mkdir(parents=True, exist_ok=True)
            (folder / result.stored.path.name).write_bytes(encode_trace(trace))
    added = Store([project / "results"])
    copies = [account_of(case, added) for case in Catalog([project / "cases"]).cases()]
    export_accounts([*accounts, *copies], added.root)


def _copy(case: Case, folder: Path) -> Case:
    def other(found: re.Match[str]) -> str:
        return hashlib.sha256(f"{folder.name} {found[0]}".encode()).hexdigest()

    shutil.copytree(case.folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
    for lock in folder.glob("locks/**/*.toml"):
        lock.write_text(re.sub(r"\b[0-9a-f]{64}\b", other, lock.read_text()))
    with (folder / "case.toml").open("a") as file:
        file.write(f"\n# {folder.name}\n")
    return Case(folder)
