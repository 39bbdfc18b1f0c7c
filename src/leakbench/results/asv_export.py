"""asv's result files. A case's rows are written from its traces, and can be written again."""

import datetime
import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from leakbench.catalog import Case, Pin, Variant
from leakbench.catalog.fingerprint import variant_digest, workload_digest
from leakbench.catalog.lock import digest
from leakbench.files import locked, replace_own, require_own
from leakbench.results.account import Account, Result, load_result
from leakbench.results.measurement import Measurement
from leakbench.results.store import Store
from leakbench.trace import Machine, Run

ENV_NAME = "leakbench"
PYTHON = "pinned"
PEAK, REPRODUCED = "peakmem", "reproduced"
SKIP = math.nan
COLUMNS = ["result", "params", "version", "started_at", "duration", "stats_ci_99_a",
           "stats_ci_99_b", "stats_q_25", "stats_q_75", "stats_number", "stats_repeat",
           "samples"]  # fmt: skip
CODE = "leakbench run "  # how a case's benchmarks start in benchmarks.json
# What tells each file from one of stock asv's, or of anything else.
_BENCHMARKS_MARK = rb'"code":\s*"leakbench run |\A\{\s*"version": 2\s*\}\s*\Z'
_MACHINE_MARK = rb'"os":\s*"[^"]*, (glibc [\d.]*)?",\s*"ram":\s*"\d+ GB"'
_RESULT_MARK = rb'"env_name":\s*"%b"' % ENV_NAME.encode()


@dataclass(frozen=True)
class Benchmark:
    """One figure of a case. Its asv parameter is the variant."""

    case: Case
    figure: str
    title: str
    unit: str
    variants: Sequence[Variant]

    @property
    def name(self) -> str:
        return f"{self.case.asv_name}.track_{self.figure}"

    @property
    def type(self) -> str:
        return "peakmemory" if self.figure == PEAK else "track"

    @property
    def params(self) -> list[list[str]]:
        return [[repr(variant.name) for variant in self.variants]]

    def value(self, measurement: Measurement, run: Run) -> float | None:
        """NaN is asv's skip, and None its failure."""
        if measurement.stale or run.status == "no-hardware" or run.unreachable:
            return SKIP
        if run.status != "ok":
            return None
        if self.figure == PEAK:
            return measurement.peak_bytes
        if self.figure == REPRODUCED:
            return None if measurement.reproduced is None else int(measurement.reproduced)
        value = measurement.metrics[self.figure]
        if value is None:
            return SKIP
        # asv compares by ratio, which misreads a negative figure, and cannot print part of a byte.
        return max(0, round(value) if self.unit == "bytes" else value)


def benchmarks_of(case: Case) -> list[Benchmark]:
    variants = list(case.variants.values())
    gated = [variant for variant in variants if variant.is_headline]
    benchmarks = [
        Benchmark(case, REPRODUCED, "Reproduced (1) or not (0)", "reproduced", gated),
        Benchmark(case, PEAK, "Peak memory", "bytes", variants),
    ]
    for name, metric in case.metrics.items():
        title = metric.about or name.replace("_", " ")
        title += f" per {case.spec.step_name}" if metric.take == "per_step" else ""
        benchmarks.append(Benchmark(case, name, title, metric.unit, variants))
    return benchmarks


def benchmark_version(case: Case) -> str:
    reported = next(iter(case.variants.values()))
    return digest([workload_digest(case, reported.workload), variant_digest(reported)])


def pin_date(pin: Pin) -> int:
    """In milliseconds, as asv wants it."""
    day = pin.lock.released or pin.lock.request.as_of or datetime.date(2000, 1, 1)
    return int(datetime.datetime.combine(day, datetime.time(), datetime.UTC).timestamp() * 1000)


def machine_params(machine: Machine) -> dict[str, str]:
    return {
        "machine": machine.name,
        "arch": machine.arch,
        "cpu": machine.cpu,
        "num_cpu": str(machine.cores),
        "os": f"{machine.os}, {machine.libc}",
        "ram": f"{machine.ram // 10**9} GB",
    }


def check_exportable(store: Store, machine: str, pins: Sequence[Pin]) -> None:
    """Fail before measuring, not after."""
    store.check_writable(machine, pins)
    require_own(store.root / "benchmarks.json", _BENCHMARKS_MARK)
    require_own(store.root / machine / "machine.json", _MACHINE_MARK)
    for pin in pins:
        require_own(result_path(store.root, machine, pin), _RESULT_MARK)


def export_pin(store: Store, machine: str, pin: Pin) -> None:
    """Bring asv's files for `pin` in line with the traces beside them."""
    own = Store([store.root])
    with locked(store.root):
        found = (load_result(own, machine, pin, variant) for variant in pin.variants)
        if results := [result for result in found if result]:
            described = max((r.stored.trace for r in results), key=lambda t: t.date).machine
            write_machine(store.root, described)
            _write_pin(store.root, described, pin, results, benchmark_version(pin.case))
            write_benchmarks(store.root, [pin.case])


def export_accounts(accounts: Sequence[Account], folder: Path, timed: bool = False) -> None:
    """A whole asv results folder, for asv's commands to read."""
    machines: dict[str, Machine] = {}
    for account in accounts:
        version = benchmark_version(account.case)
        for own in account.machines:
            described = machines.setdefault(own.hardware.name, own.hardware)
            for pin, results in groupby(own.results, lambda result: result.pin):
                _write_pin(folder, described, pin, list(results), version, timed)
    for described in machines.values():
        write_machine(folder, described)
    write_benchmarks(folder, [account.case for account in accounts])


def write_benchmarks(
    folder: Path, cases: Sequence[Case], plain: Mapping[str, Any] | None = None
) -> None:
    """Replace these cases' entries in benchmarks.json, and those of the `plain` benchmarks."""
    path, replaced = folder / "benchmarks.json", {CODE + case.name for case in cases}
    entries = {name: one for name, one in listed_in(folder).items() if one["code"] not in replaced}
    entries |= plain or {}
    for case in cases:
        version = benchmark_version(case)
        for benchmark in benchmarks_of(case):
            entries[benchmark.name] = {
                "name": benchmark.name,
                "pretty_name": f"{case.name}: {benchmark.title}",
                "code": CODE + case.name,
                "type": benchmark.type,
                "unit": benchmark.unit,
                "param_names": ["variant"],
                "params": benchmark.params,
                "version": version,
            }
    _write(path, entries | {"version": 2}, _BENCHMARKS_MARK, indent=1)


def listed_in(folder: Path) -> dict[str, Any]:
    """The entries of benchmarks.json."""
    entries = read(folder / "benchmarks.json").items()
    return {n: e for n, e in entries if isinstance(e, dict) and isinstance(e.get("code"), str)}


def read(path: Path) -> dict[str, Any]:
    """Empty if it is missing or damaged."""
    try:
        content = dict(json.loads(path.read_bytes()))
        rows = content.get("results", {}).values()
        return content if all(isinstance(row, list) for row in rows) else {}
    except (OSError, ValueError, TypeError, AttributeError, RecursionError):
        return {}


def result_path(folder: Path, machine: str, pin: Pin) -> Path:
    return folder / machine / f"{pin.commit[:8]}-{ENV_NAME}.json"


def write_machine(folder: Path, machine: Machine) -> None:
    content = machine_params(machine) | {"version": 1}
    _write(folder / machine.name / "machine.json", content, _MACHINE_MARK, indent=1)


def _write_pin(
    folder: Path,
    machine: Machine,
    pin: Pin,
    results: list[Result],
    version: str,
    timed: bool = False,
) -> None:
    by_variant = {result.variant.name: result for result in results}
    started = int(max(result.stored.trace.date for result in results).timestamp() * 1000)
    rows = {}
    for benchmark in benchmarks_of(pin.case):
        found = (by_variant.get(variant.name) for variant in benchmark.variants)
        values = [benchmark.value(r.measurement, r.stored.trace.run) if r else SKIP for r in found]
        rows[benchmark.name] = [values, benchmark.params, version, started]
        if timed and benchmark.figure == PEAK:  # one run feeds them all, and asv adds these up
            rows[benchmark.name].append(sum(r.stored.trace.run.wall_seconds for r in results))
    path = result_path(folder, machine.name, pin)
    old = read(path)  # other cases and plain benchmarks share a commit's file
    rows = old.get("results", {}) | rows
    write_rows(path, pin, machine_params(machine), rows, old.get("requirements", {}))


def write_rows(
    path: Path, pin: Pin, machine: dict[str, str], rows: dict[str, Any], requirements: Any
) -> None:
    width = max(map(len, rows.values()), default=0)
    content = {
        "commit_hash": pin.commit,
        "env_name": ENV_NAME,
        "date": pin_date(pin),
        "params": machine | {"python": PYTHON},
        "python": PYTHON,
        "requirements": requirements,
        "env_vars": {},
        "result_columns": COLUMNS[:width],
        "results": rows,
        "durations": {},
        "version": 2,
    }
    _write(path, content, _RESULT_MARK)


def _write(path: Path, content: dict[str, Any], mark: bytes, indent: int | None = None) -> None:
    data = json.dumps(content, sort_keys=True).encode()
    with suppress(msgspec.DecodeError):  # json's own indenting is slow, and only it writes NaN
        data = msgspec.json.format(data, indent=indent) if indent else data
    replace_own(path, data + b"\n", mark)
