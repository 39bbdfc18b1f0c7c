"""The languages that workloads can be written in."""

from leakbench.catalog import Case, Variant
from leakbench.catalog.tomlfile import fault
from leakbench.measuring.runtimes.base import Runtime
from leakbench.measuring.runtimes.julia import Julia, Juliacall
from leakbench.measuring.runtimes.python import Python
from leakbench.measuring.runtimes.scala import Scala

_RUNTIMES: dict[str, Runtime] = {
    runtime.name: runtime for runtime in (Python(), Julia(), Juliacall(), Scala())
}
_BY_SUFFIX = {".py": "python", ".jl": "julia", ".scala": "scala"}


def runtime_for(case: Case, variant: Variant) -> Runtime:
    name = variant.runtime or _BY_SUFFIX.get(variant.workload.suffix)
    if name is None:
        remedy = f"use a file that ends in {', '.join(_BY_SUFFIX)}"
        raise fault(case.file, "workload", f"is '{variant.workload.name}'", remedy)
    if name not in _RUNTIMES:
        key = f"variants.{variant.name}.runtime"
        raise fault(case.file, key, f"is '{name}'", f"use one of {', '.join(_RUNTIMES)}")
    return _RUNTIMES[name]
