"""The one way to measure: an environment, a workload, a schedule and limits give a run."""

import re
import socket
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from leakbench import host
from leakbench.catalog.lock import Lock
from leakbench.environments.cache import Cache
from leakbench.environments.interpreter import Interpreter
from leakbench.errors import BuildError, LeakbenchError, NoAnswer, NoHardware, Unreachable
from leakbench.measuring import scripts
from leakbench.measuring.gpu import Gpu, open_gpu
from leakbench.measuring.page_cache import read_libraries
from leakbench.measuring.runtimes.base import PROBES, Launch
from leakbench.measuring.runtimes.python import python_launch
from leakbench.measuring.schedules import FixedSchedule, Schedule
from leakbench.measuring.session import Exited, Overdue, Session, Stopped, open_session
from leakbench.measuring.variables import workload_variables
from leakbench.measuring.workload import Limits, Workload
from leakbench.progress import SILENT, Progress
from leakbench.trace import Run, Sample

# A pin's lock, an interpreter as the user describes it, or one that is ready.
Environment = Lock | Interpreter | Path

# The first step often loads or compiles. In an open-ended run it may take this many budgets.
_FIRST_STEP_BUDGETS = 4
# By the framework's counter, not NVML's: a shared card can gain memory from another process.
_NOT_ON_GPU = "the workload put nothing on the GPU, so this would have been a CPU result."


class Measured(NamedTuple):
    run: Run
    gpu: Gpu | None


def measure(
    environment: Environment,
    workload: Workload,
    schedule: Schedule,
    limits: Limits,
    cache: Cache,
    progress: Progress = SILENT,
) -> Measured:
    """Build and run. A failure is a run too, with its status and reason."""
    host.require_supported()
    try:
        workload = with_its_loop(environment, workload, limits, cache, progress)
    except TrialFailed as failed:
        return failed.measured
    gpu = None
    with ExitStack() as stack:
        try:
            if workload.gpu:
                gpu = stack.enter_context(open_gpu(first_only=True))
            elif workload.own:
                with suppress(NoHardware):
                    gpu = stack.enter_context(open_gpu(first_only=False))
            if not workload.own:  # a CPU variant sees no card, so that the two never mix
                cuda = _cuda_variables(gpu, cache) if gpu else {"CUDA_VISIBLE_DEVICES": "-1"}
                workload = replace(workload, env={**workload.env, **cuda})
            launch = stack.enter_context(_prepared(environment, workload, cache, progress))
            if isinstance(environment, Lock) and launch.prefix:
                read_libraries(launch.prefix)
            run = _run(launch, workload, schedule, limits, gpu, progress)
            if workload.gpu and run.status == "ok" and not any(one.gpu for one in run.samples):
                raise NoHardware(_NOT_ON_GPU)
        except NoHardware as error:
            run = Run(status="no-hardware", reason=str(error))
        except (BuildError, OSError) as error:
            unreachable = isinstance(error, Unreachable)
            run = Run(status="unbuildable", reason=str(error), unreachable=unreachable)
    if run.reason and not workload.own:
        reason = anonymize(run.reason, {workload.folder: "<case>", cache.root: "<cache>"})
        run = msgspec.structs.replace(run, reason=reason)
    return Measured(run, gpu)


class TrialFailed(NoAnswer):
    """A script did not get far enough for its loop to be found."""

    def __init__(self, measured: Measured) -> None:
        super().__init__(f"{measured.run.status}: {measured.run.reason}")
        self.measured = measured


def with_its_loop(
    environment: Environment, workload: Workload, limits: Limits, cache: Cache, progress: Progress
) -> Workload:
    """Settles which loop of a script is the work. Raises TrialFailed, or asks for `--line`."""
    script = workload.script
    if script is None or script.settled:
        return workload
    with tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
        answer = Path(folder, "answer.json")
        trial = scripts.trial_of(workload, answer)
        measured = measure(environment, trial, FixedSchedule(1), limits, cache, progress)
        if not answer.exists():
            raise TrialFailed(measured)
        try:
            return replace(workload, script=scripts.settled(script, answer))
        except LeakbenchError as error:
            if workload.own:
                raise
            reason = str(error).replace("--line", "`line` under [script] in case.toml")
            reason = anonymize(reason, {script.file.parent: "<case>"})
            raise TrialFailed(Measured(Run(status="crashed", reason=reason), None)) from error


def _cuda_variables(gpu: Gpu, cache: Cache) -> dict[str, str]:
    """On a card newer than its kernels, a framework compiles them all; that must happen once."""
    kept = {"CUDA_CACHE_PATH": str(cache.downloads("cuda")), "CUDA_CACHE_MAXSIZE": str(2**32 - 1)}
    cache.downloads("cuda").mkdir(parents=True, exist_ok=True)
    return {"CUDA_VISIBLE_DEVICES": gpu.uuid, **kept}


def _prepared(
    environment: Environment, workload: Workload, cache: Cache, progress: Progress
) -> AbstractContextManager[Launch]:
    if isinstance(environment, Lock):
        return workload.runtime.prepare(workload.file, workload.args, environment, cache, progress)

    @contextmanager
    def on_interpreter() -> Iterator[Launch]:
        with ExitStack() as stack:
            python = environment
            if not isinstance(python, Path):
                python = stack.enter_context(python.executable(cache, progress))
            yield python_launch(python, workload.file, workload.args)

    return on_interpreter()


def _run(
    launch: Launch,
    workload: Workload,
    schedule: Schedule,
    limits: Limits,
    gpu: Gpu | None,
    progress: Progress,
) -> Run:
    scratch = Path(tempfile.mkdtemp(prefix="leakbench-"))
    env = workload_variables(launch, workload, scratch)
    cwd = Path.cwd() if workload.own else scratch
    if not workload.own:
        scripts.copy_data(workload, scratch)
    samples: list[Sample] = []
    failure = reason = collectable = None
    start, thread_seconds = time.monotonic(), 0.0
    opened = open_session(launch, env, cwd, scratch, limits.max_memory, gpu, schedule.headroom)
    with opened as session:
        try:
            session.wait_ready(limits.setup, progress)
            in_setup = session.thread_seconds
            _drive(session, schedule, limits, samples, progress)
            thread_seconds = round(max(0, session.thread_seconds - in_setup), 2)
            if samples[-1].collector_off:
                overdue = "a collection outlived the budget"
                after = session.advance(0, limits.budget, limits.grace, overdue, "collect")
                collectable = max(0, samples[-1].live - after.live)
            if workload.script and workload.script.winds_down:
                session.wind_down(limits.setup)
        except Stopped as stop:
            failure, reason = stop.status, str(stop).replace(str(scratch), "<scratch>")
            # A framework gives its reason for finding no card in its log, not in the error.
            if (workload.own or workload.gpu) and not isinstance(stop, Exited):
                words = session.last_words(hung=isinstance(stop, Overdue))
                reason += f"\nIts last output:\n{words}" if words else ""
    if reason and launch.prefix and not workload.own:
        reason = reason.replace(str(launch.prefix), "<env>")
    return Run(
        status=failure or "ok",
        reason=reason,
        steps=session.steps,
        peak=session.peak,
        wall_seconds=round(time.monotonic() - start, 3),
        thread_seconds=thread_seconds,
        substitutions=list(launch.substitutions),
        caches=session.caches,
        lost=session.lost,
        collectable=collectable,
        script=session.script,
        samples=scripts.doubting_repeats(samples, session.script),
    )


def _drive(
    session: Session, schedule: Schedule, limits: Limits, samples: list[Sample], progress: Progress
) -> None:
    overdue = f"a step outlived the budget of {limits.budget:g} s"
    samples.append(session.advance(0, limits.budget, limits.grace, overdue))
    if schedule.open_ended:
        allowed = _FIRST_STEP_BUDGETS * limits.budget
        too_long = f"the first step took over {allowed:g} s"
        samples.append(session.advance(1, allowed, limits.grace, too_long))
    warm, deadline, sampling = samples[-1], time.monotonic() + limits.budget, 0.0
    while steps := schedule.next(samples):
        left = deadline - time.monotonic()
        if schedule.open_ended:
            # Start no step that is likely to outlive the grace.
            pace = (samples[-1].seconds - warm.seconds) / max(1, session.steps - warm.step)
            left -= max(0, 1.5 * pace - limits.grace)
            if left <= 0:
                return
        elif left <= 0:
            reason = f"the budget of {limits.budget:g} s ended after {session.steps:,} steps"
            raise Stopped("capped", reason)
        start = time.monotonic()
        # Collecting a huge heap takes seconds, which are not the step's fault.
        grace = limits.grace + 2 * sampling
        samples.append(session.advance(steps, left, grace, overdue, schedule.request))
        sampling = max(0, time.monotonic() - start - samples[-1].seconds + samples[-2].seconds)
        progress.detail(f"step {session.steps:,}")


def anonymize(text: str, places: Mapping[Path, str]) -> str:
    """Results get published, so they hold no path or name of the machine."""
    named = {Path.home(): "~", Path(tempfile.gettempdir()): "<tmp>", Path(sys.prefix): "<python>"}
    named |= {PROBES.parent: "<leakbench>", **places}
    for path in sorted(named, key=lambda path: -len(str(path))):
        if len(path.parts) > 1:
            text = re.sub(rf"(?<![\w>]){re.escape(str(path))}\b", named[path], text)
    text = re.sub(r"\b(https?://)[^\s/'\")]+", r"\1<server>", text)
    return re.sub(rf"(?<![\w<-]){re.escape(socket.gethostname())}(?![\w>-])", "<host>", text)
