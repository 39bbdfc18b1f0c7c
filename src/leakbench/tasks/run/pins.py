"""The one path from a pin to a stored trace, which the CLI and the asv plugin both take."""

import datetime
import sys
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from leakbench import __version__
from leakbench.catalog import Pin, Variant
from leakbench.environments.cache import Cache
from leakbench.errors import BuildError, NoHardware, Unreachable
from leakbench.measuring.entry import Limits, anonymize, fixed_schedule, run_workload
from leakbench.measuring.gpu import Gpu, open_gpu
from leakbench.measuring.runtimes import runtime_for
from leakbench.measuring.runtimes.base import Launch
from leakbench.progress import SILENT, Progress
from leakbench.results import asv_export
from leakbench.results.freshness import fingerprint
from leakbench.results.store import Store
from leakbench.trace import Machine, Run, Trace

# The framework's counter, not NVML's: a shared card can gain memory from another process.
_NOT_ON_GPU = "the workload put nothing on the GPU, so this would have been a CPU result."


def measure(
    pin: Pin, variant: Variant, machine: Machine, cache: Cache, progress: Progress = SILENT
) -> Trace:
    """Build and run one variant. A failure is a trace too, with its status and reason."""
    fingerprint(pin, variant)  # read the files now: one edited during the run makes it stale
    runtime = runtime_for(pin.case, variant)
    with ExitStack() as stack:
        try:
            gpu = stack.enter_context(open_gpu()) if variant.gpu else None
            if gpu:
                machine = replace(machine, gpu=gpu.name, driver=gpu.driver)
            lock = pin.lock_for(variant)
            prepared = runtime.prepare(variant.workload, variant.args, lock, cache, progress)
            run = _run(stack.enter_context(prepared), variant, gpu, progress)
        except NoHardware as error:
            run = Run(status="no-hardware", reason=str(error))
        except (BuildError, OSError) as error:
            unreachable = isinstance(error, Unreachable)
            run = Run(status="unbuildable", reason=str(error), unreachable=unreachable)
    if run.reason:
        places = {
            pin.case.folder: "<case>",
            cache.root: "<cache>",
            Path(__file__).parents[2]: "<leakbench>",
            Path(sys.prefix): "<python>",
        }
        run = replace(run, reason=anonymize(run.reason, places))
    return trace_of(pin, variant, machine, run)


def trace_of(pin: Pin, variant: Variant, machine: Machine, run: Run) -> Trace:
    return Trace(
        case=pin.case.name,
        pin=pin.name,
        variant=variant.name,
        machine=machine,
        date=datetime.datetime.now(datetime.UTC).replace(microsecond=0),
        leakbench=__version__,
        fingerprint=fingerprint(pin, variant),
        run=run,
    )


def _run(launch: Launch, variant: Variant, gpu: Gpu | None, progress: Progress) -> Run:
    # A CPU variant sees no card, so that the two kinds of result never mix.
    env = {**variant.env, "CUDA_VISIBLE_DEVICES": gpu.uuid if gpu else "-1"}
    if gpu and launch.prefix:
        env["LD_LIBRARY_PATH"] = str(launch.prefix / "lib")
    run = run_workload(
        launch,
        fixed_schedule(variant.steps),
        Limits(variant.budget, variant.max_memory),
        env=env,
        device=gpu.used_bytes if gpu else None,
        progress=progress,
    )
    if gpu and run.status == "ok" and not any(sample.gpu for sample in run.samples):
        raise NoHardware(_NOT_ON_GPU)
    return run


def record(store: Store, pin: Pin, trace: Trace) -> None:
    store.save(trace)
    asv_export.export_pin(store, trace.machine.name, pin)
