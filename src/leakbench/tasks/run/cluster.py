"""Run jobs on a Dask cluster. Workers only measure; this process stores every trace, once."""

import io
import logging
import tempfile
import time
import zipfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from leakbench import __version__, host
from leakbench.catalog import Case
from leakbench.catalog.fingerprint import workload_files
from leakbench.environments.cache import Cache
from leakbench.errors import LeakbenchError, NoAnswer
from leakbench.processes.supervised import abandoned
from leakbench.results.machine import describe_machine, machine_name
from leakbench.tasks.run.pins import measure, trace_of
from leakbench.tasks.run.plan import Job
from leakbench.trace import Machine, Run, Trace

GPU = {"GPU": 1}
_CONNECT_SECONDS = 10
_WORKER_WAIT_SECONDS = 60
_RESUME = "resume with --skip-measured."
# For a failure that is no one worker's.
_NO_WORKER = Machine(name="cluster", cpu="", cores=0, ram=0, os="", arch="", libc="")


class _Failed(NamedTuple):
    machine: Machine | None
    kind: str
    detail: str


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        try:
            client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
        except TimeoutError as error:
            raise NoAnswer("the cluster has no workers; start some with `dask worker`.") from error
        try:
            described = client.run(_describe, __version__)
        except LeakbenchError:
            raise
        except Exception as error:  # whatever a worker raises, as when it lacks leakbench
            raise NoAnswer(f"every worker needs leakbench {__version__}: {error!r}") from error
        self._machines: dict[str, Machine] = described  # by the worker's address
        self._asked = set(described)

    def machines(self) -> list[str]:
        return sorted({machine.name for machine in self._machines.values()})

    def run(self, jobs: Sequence[Job], warn: Callable[[str], None]) -> Generator[tuple[Job, Trace]]:
        """Yields each job as it ends. Dask gives the job of a worker that dies to another."""
        pending: dict[Any, Job] = {}
        for job in jobs:
            arguments = (__version__, _pack(job), job.pin.case.name, job.pin.name, job.variant.name)
            resources = GPU if job.variant.gpu else None
            pending[self._client.submit(_measure, *arguments, resources=resources, pure=False)] = (
                job
            )
        staffed = time.monotonic()
        while pending:
            time.sleep(0.2)
            workers = self._workers()
            for future in [future for future in pending if future.done()]:
                job = pending.pop(future)
                yield job, self._trace(future, job, warn)
            if not workers:
                if time.monotonic() - staffed > _WORKER_WAIT_SECONDS:
                    raise NoAnswer(f"the cluster lost all its workers; {_RESUME}")
                continue
            staffed = time.monotonic()
            if not any(worker["resources"].get("GPU") for worker in workers):
                for future in [future for future, job in pending.items() if job.variant.gpu]:
                    future.cancel()
                    job = pending.pop(future)
                    reason = "no worker offers a GPU; start one with --resources GPU=1."
                    yield job, self._failure(job, Run(status="no-hardware", reason=reason))

    def _workers(self) -> list[dict[str, Any]]:
        try:
            workers = self._client.scheduler_info(n_workers=-1)["workers"]
        except Exception as error:  # Dask has no one class for a lost connection
            raise NoAnswer(f"the scheduler no longer answers; {_RESUME}") from error
        if joined := list(workers.keys() - self._asked):
            self._asked.update(joined)
            with suppress(Exception):  # one that is unfit fails the jobs that it gets
                self._machines |= self._client.run(
                    _describe, __version__, workers=joined, on_error="ignore"
                )
        return list(workers.values())

    def _trace(self, future: Any, job: Job, warn: Callable[[str], None]) -> Trace:
        if future.cancelled():
            raise NoAnswer(f"the scheduler dropped {job.label}; {_RESUME}")
        try:
            outcome: Trace | _Failed = future.result()
        except Exception as error:  # as when the job has killed one worker after another
            last = getattr(getattr(error, "last_worker", None), "address", "")
            outcome = _Failed(self._machines.get(last), type(error).__name__, repr(error))
        if isinstance(outcome, Trace):  # with the workload's own failures
            return outcome
        warn(f"{job.label} failed on the cluster: {outcome.detail}")
        run = Run(status="crashed", reason=f"the cluster could not run it ({outcome.kind})")
        return self._failure(job, run, outcome.machine)

    def _failure(self, job: Job, run: Run, machine: Machine | None = None) -> Trace:
        if machine is None:
            alike = len(self.machines()) == 1
            machine = next(iter(self._machines.values())) if alike else _NO_WORKER
        return trace_of(job.pin, job.variant, machine, run)


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError as error:
        raise LeakbenchError(
            "--scheduler needs Dask: install leakbench with its `cluster` extra."
        ) from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LeakbenchError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        yield Cluster(client)


def _pack(job: Job) -> bytes:
    """The case travels with the job, so that a worker measures what the user has on disk."""
    case = job.pin.case
    if job.pin.subject is not None:
        raise LeakbenchError(f"{case.name} needs its git repository, so it runs only here.")
    files = {
        case.file,
        *case.folder.glob("locks/**/*.toml"),
        *workload_files(case, job.variant.workload),
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in files | {variant.workload for variant in case.variants.values()}:
            archive.write(path, path.relative_to(case.folder))
    return packed.getvalue()


def _describe(version: str) -> Machine:
    host.require_supported()
    if version != __version__:
        raise NoAnswer(f"a worker has leakbench {__version__}, and this is {version}.")
    return describe_machine(machine_name())


def _measure(version: str, packed: bytes, name: str, pin: str, variant: str) -> Trace | _Failed:
    from distributed import get_worker

    worker, machine = get_worker(), _describe(version)
    task = worker.state.tasks[worker.get_current_task()]
    # Dask cannot stop a thread. It only marks the task, also if the client was killed.
    token = abandoned.set(lambda: task.state == "cancelled")
    try:
        with tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
            zipfile.ZipFile(io.BytesIO(packed)).extractall(Path(folder, name))
            case = Case(Path(folder, name))
            return measure(case.pin(pin), case.variants[variant], machine, Cache())
    except (Exception, KeyboardInterrupt) as error:  # the latter would end the worker
        return _Failed(machine, type(error).__name__, repr(error))
    finally:
        abandoned.reset(token)
