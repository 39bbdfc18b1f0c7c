"""Which runs a command asks for, and how much memory each should need."""

from collections.abc import Sequence
from dataclasses import dataclass

from leakbench.catalog import Pin, Variant
from leakbench.errors import LeakbenchError, unknown
from leakbench.results.account import Result, load_result
from leakbench.results.freshness import fingerprint
from leakbench.results.store import Store


@dataclass(frozen=True, eq=False)
class Job:
    pin: Pin
    variant: Variant

    @property
    def label(self) -> str:
        return f"{self.pin.label} {self.variant.name}"


def plan(pins: Sequence[Pin], variants: Sequence[str]) -> list[Job]:
    """Every variant of every pin, or the named ones. Raises for bad input before anything runs."""
    jobs = [Job(pin, variant) for pin in pins for variant in pin.variants]
    for name in variants:
        if all(job.variant.name != name for job in jobs):
            for case in dict.fromkeys(pin.case for pin in pins if name in pin.case.variants):
                where = [pin.name for pin in case.pins if case.variants[name] in pin.variants]
                raise LeakbenchError(f"'{name}' runs only at these pins: {', '.join(where)}.")
            raise unknown("variant", name, dict.fromkeys(job.variant.name for job in jobs))
    jobs = [job for job in jobs if not variants or job.variant.name in variants]
    for job in jobs:
        fingerprint(job.pin, job.variant)
    return jobs


def already_measured(job: Job, store: Store, machines: Sequence[str]) -> Result | None:
    """A current, complete trace. A failure is worth another try."""
    for machine in machines:
        result = load_result(store, machine, job.pin, job.variant)
        if result and result.measurement.status == "ok" and not result.measurement.stale:
            return result
    return None


def memory_needed(job: Job, store: Store) -> int:
    """Half as much again as it took before, on any machine; its cap if it never ran."""
    earlier = already_measured(job, store, store.machines(job.pin.case.name))
    peak = earlier.measurement.peak_bytes if earlier else None
    return min(job.variant.max_memory, peak * 3 // 2) if peak else job.variant.max_memory
