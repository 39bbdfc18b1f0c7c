"""The benchmark classes, one per case. They read the trace that the plugin has just measured."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

from leakbench import wording
from leakbench.catalog.lookup import load_case
from leakbench.results import asv_export
from leakbench.results.measurement import evaluate
from leakbench.text import printable
from leakbench.trace import read_trace

CASES_VARIABLE = "LEAKBENCH_ASV_CASES"
TRACES_VARIABLE = "LEAKBENCH_ASV_TRACES"


def benchmark_classes() -> dict[str, type]:
    """For the cases that the plugin is running, so that the others cost no time."""
    if CASES_VARIABLE not in os.environ:
        sys.exit("These benchmarks need leakbench's asv plugin, and its environment type.")
    homes = json.loads(os.environ[CASES_VARIABLE])
    return {f"Case_{name}": _benchmark_class(name, Path(home)) for name, home in homes.items()}


def _benchmark_class(name: str, home: Path) -> type:
    case = load_case(home)
    case.asv_name = name
    methods = {f"track_{one.figure}": _method(one) for one in asv_export.benchmarks_of(case)}
    shared = {"param_names": ["variant"], "version": asv_export.benchmark_version(case)}
    return type(name, (), methods | shared)


def _method(benchmark: asv_export.Benchmark) -> Callable[[object, str], float]:
    def track(self: object, variant: str) -> float:
        path = Path(os.environ[TRACES_VARIABLE], f"{variant}.jsonl")
        if not path.exists():  # the variant does not run at this pin
            return asv_export.SKIP
        trace, case = read_trace(path), benchmark.case
        measurement = evaluate(case.pin(trace.pin), case.variants[variant], trace)
        value = benchmark.value(measurement, trace.run)
        if value is None:
            sys.exit(printable(wording.why_no_answer(case, measurement) or ""))
        return value

    vars(track).update(
        benchmark_name=benchmark.name,
        params=[variant.name for variant in benchmark.variants],
        type=benchmark.type,
        unit=benchmark.unit,
    )
    return track
