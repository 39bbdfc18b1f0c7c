"""`leakbench run`: measure the planned jobs, here or on a cluster, and store each trace."""

import math
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial

from leakbench import host, wording
from leakbench.environments.cache import Cache, eviction
from leakbench.progress import Progress
from leakbench.results import asv_export
from leakbench.results.account import Result
from leakbench.results.freshness import fingerprint
from leakbench.results.machine import describe_machine, machine_name
from leakbench.results.store import Store, Stored
from leakbench.tasks.run.local import run_locally
from leakbench.tasks.run.pins import measure, record
from leakbench.tasks.run.plan import Job, already_measured, memory_needed
from leakbench.trace import Trace
from leakbench.units import format_bytes


def run_here(
    jobs: Sequence[Job],
    store: Store,
    name: str | None,
    parallel: int,
    skip_measured: bool,
    progress: Progress,
) -> list[Result]:
    """The results, in the order of `jobs`."""
    host.require_supported()
    machine, cache = describe_machine(machine_name(name)), Cache()
    done, left = _split(jobs, store, [machine.name], skip_measured, progress)

    def work(job: Job) -> Trace:
        with progress.task(job.label) as own:
            return measure(job.pin, job.variant, machine, cache, own)

    needs = partial(memory_needed, store=store)
    with cache.in_use(progress):
        traces = run_locally(left, work, parallel, needs, host.available_memory())
        done |= _store_each(traces, len(left), store, progress)
    if cache.has_grown:
        progress.say(f"The cache at {cache.root} {_size(cache)}")
    return [done[job] for job in jobs]


def run_on_cluster(
    jobs: Sequence[Job], store: Store, address: str, skip_measured: bool, progress: Progress
) -> list[Result]:
    from leakbench.tasks.run.cluster import connect

    with connect(address) as cluster:
        done, left = _split(jobs, store, cluster.machines(), skip_measured, progress)
        done |= _store_each(cluster.run(left, progress.warn), len(left), store, progress)
    return [done[job] for job in jobs]


def contradictions(results: Sequence[Result]) -> list[Result]:
    """Those whose answer is not the one that their case.toml expects."""
    return [
        result
        for result in results
        if {result.pin.case.expects(result.pin, result.variant), result.measurement.reproduced}
        == {True, False}
    ]


def _split(
    jobs: Sequence[Job], store: Store, machines: Sequence[str], skip: bool, progress: Progress
) -> tuple[dict[Job, Result], list[Job]]:
    """The results to keep, and the jobs that are left."""
    kept = {
        job: found for job in jobs if skip and (found := already_measured(job, store, machines))
    }
    # A kill can fall between a trace and its export.
    for pin, machine in {(job.pin, result.measurement.machine) for job, result in kept.items()}:
        asv_export.export_pin(store, machine, pin)
    if skip:
        progress.say(f"{len(kept)} of {len(jobs)} already measured")
    left = [job for job in jobs if job not in kept]
    for machine in machines:
        asv_export.check_exportable(store, machine, [job.pin for job in left])
    return kept, left


def _store_each(
    traces: Generator[tuple[Job, Trace]], count: int, store: Store, progress: Progress
) -> dict[Job, Result]:
    done: dict[Job, Result] = {}
    with closing(traces):
        for job, trace in traces:
            stored = Stored(record(store, job.pin, trace), trace)
            done[job] = Result(job.pin, job.variant, stored, fingerprint(job.pin, job.variant))
            row = done[job].measurement
            answer = wording.answer(row.reproduced) if row.status == "ok" else row.status
            progress.say(
                f"[{len(done)}/{count}] {job.label}{' (model)' * job.variant.model}: {answer}"
                f" ({trace.run.wall_seconds:.0f} s)"
            )
    return done


def _size(cache: Cache) -> str:
    if (size := eviction.last_size(cache.layout)) == math.inf:
        return f"has no cap; to give it one, set {eviction.VARIABLE} to a size such as 12GB."
    return (
        f"takes {format_bytes(size)} of the {format_bytes(eviction.cap())} that it may;"
        " to free it: leakbench cache --prune"
    )
