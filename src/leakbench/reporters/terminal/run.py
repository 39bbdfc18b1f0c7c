"""What `run` does and prints."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing

from rich.text import Text

from leakbench import host, wording
from leakbench.catalog import REPORTED, Case
from leakbench.environments.cache import Cache
from leakbench.errors import EXIT_FOUND, EXIT_NO_ANSWER
from leakbench.reporters.terminal import console
from leakbench.reporters.terminal.tables import answer_word, print_measurements
from leakbench.results import asv_export
from leakbench.results.account import JSON_FORMAT
from leakbench.results.machine import describe_machine, machine_name
from leakbench.results.measurement import Measurement, evaluate
from leakbench.results.store import Store
from leakbench.tasks.run.local import run_locally
from leakbench.tasks.run.pins import measure, record
from leakbench.tasks.run.plan import Job, already_measured, memory_needed
from leakbench.trace import Trace
from leakbench.units import format_bytes


def here(
    jobs: Sequence[Job], store: Store, name: str | None, parallel: int, skip_measured: bool
) -> dict[Job, Measurement]:
    host.require_supported()
    machine = describe_machine(machine_name(name))
    done = _kept(jobs, store, [machine.name]) if skip_measured else {}
    jobs = [job for job in jobs if job not in done]
    store.check_writable(machine.name, [job.pin for job in jobs])
    cache = Cache()
    with cache.in_use(), console.Activity().shown() as activity:

        def work(job: Job) -> Trace:
            with activity.task(job.label) as progress:
                return measure(job.pin, job.variant, machine, cache, progress)

        def needs(job: Job) -> int:
            return memory_needed(job, store)

        traces = run_locally(jobs, work, parallel, needs, host.available_memory())
        done |= _store_each(traces, len(jobs), store)
    if cache.has_grown:
        _mention_size(cache)
    return done


def _mention_size(cache: Cache) -> None:
    try:
        size = f"takes {format_bytes(cache.size(seconds=2))}"
    except TimeoutError:
        size = f"holds {len(cache.builds())} environments (for its size: leakbench cache)"
    console.err.print(f"The cache at {cache.root} {size}; to free it: leakbench cache --prune")


def on_cluster(
    jobs: Sequence[Job], store: Store, address: str, skip_measured: bool
) -> dict[Job, Measurement]:
    from leakbench.tasks.run.cluster import connect

    with connect(address) as cluster:
        machines = cluster.machines()
        done = _kept(jobs, store, machines) if skip_measured else {}
        jobs = [job for job in jobs if job not in done]
        for machine in machines:
            store.check_writable(machine, [job.pin for job in jobs])
        return done | _store_each(cluster.run(jobs, console.warn), len(jobs), store)


def _kept(jobs: Sequence[Job], store: Store, machines: Sequence[str]) -> dict[Job, Measurement]:
    found = ((job, already_measured(job, store, machines)) for job in jobs)
    kept = {job: result.measurement for job, result in found if result}
    # A kill can fall between a trace and its export.
    for pin, machine in {(job.pin, measurement.machine) for job, measurement in kept.items()}:
        asv_export.export_pin(store, machine, pin)
    console.err.print(f"{len(kept)} of {len(jobs)} already measured")
    return kept


def _store_each(
    traces: Generator[tuple[Job, Trace]], count: int, store: Store
) -> dict[Job, Measurement]:
    done: dict[Job, Measurement] = {}
    with closing(traces):
        for job, trace in traces:
            record(store, job.pin, trace)
            measurement = done[job] = evaluate(job.pin, job.variant, trace)
            model = " (model)" if job.variant.model else ""
            answer = {True: "reproduced", False: "not reproduced", None: answer_word(measurement)}
            console.err.print(
                f"[{len(done)}/{count}] {job.label}{model}: {answer[measurement.reproduced]}"
                f" ({trace.run.wall_seconds:.0f} s)",
                soft_wrap=True,
            )
    return done


def conclude(done: Mapping[Job, Measurement], as_json: bool) -> int:
    if as_json:
        console.print_json({"format": JSON_FORMAT, "measurements": list(done.values())})
    else:
        by_case: dict[Case, list[Measurement]] = {}
        for job, measurement in done.items():
            by_case.setdefault(job.pin.case, []).append(measurement)
        for case, measurements in by_case.items():
            _print_case(case, measurements)
    contradicted = False
    for job, measurement in done.items():
        expected = job.pin.case.expects(job.pin, job.variant)
        if None not in (expected, measurement.reproduced) and expected != measurement.reproduced:
            contradicted = True
            found = "did not reproduce" if expected else "reproduced"
            console.warn(f"{job.label} {found}, against the expectation in its case.toml.")
    if contradicted:
        return EXIT_FOUND
    return 0 if any(m.reproduced is not None for m in done.values()) else EXIT_NO_ANSWER


def _print_case(case: Case, measurements: Sequence[Measurement]) -> None:
    console.out.print(Text.assemble("\n", (case.name, "bold"), f": {case.spec.title}"))
    print_measurements(case, measurements)
    if len({m.machine for m in measurements}) > 1:
        return
    for variant in (v for v in case.variants.values() if v.role == "reported"):
        answers = {m.pin: m.reproduced for m in measurements if m.variant == variant.name}
        if sum(answer is not None for answer in answers.values()) > 1:
            summary = wording.summary(
                case, [(pin.name, answers.get(pin.name)) for pin in case.pins]
            )
            kind = ", a model and not the library" if variant.model else ""
            whose = "" if variant.name == REPORTED else f" ({variant.name}{kind})"
            console.out.print(f"  From this run{whose}: {summary}")
