"""Run a workload to the end of a schedule, and turn whatever happens into a Run."""

import re
import socket
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from leakbench.measuring.headroom import Headroom
from leakbench.measuring.runtimes.base import Launch
from leakbench.measuring.session import (
    DeviceReader,
    Exited,
    Overdue,
    Session,
    Stopped,
    open_session,
)
from leakbench.measuring.variables import workload_environ
from leakbench.progress import SILENT, Progress
from leakbench.trace import Run, Sample, Status

# Given the samples so far, how many steps to run before the next; 0 ends the run.
Schedule = Callable[[Sequence[Sample]], int]

_CASE_SAMPLES = 32


@dataclass(frozen=True)
class Limits:
    budget: float  # seconds for the steps and their samples
    max_memory: int
    setup: float = 600
    grace: float = 5  # for a step that began within the budget
    # A case must finish its steps; an open-ended check simply stops at its budget.
    must_finish: bool = True


def fixed_schedule(steps: int) -> Schedule:
    """Evenly spaced samples up to `steps`, the same at every pin."""
    stride = max(1, steps // _CASE_SAMPLES)
    return lambda samples: min(stride, steps - samples[-1].step)


def run_workload(
    launch: Launch,
    schedule: Schedule,
    limits: Limits,
    *,
    env: Mapping[str, str] | None = None,
    own: bool = False,
    device: DeviceReader | None = None,
    headroom: Headroom | None = None,
    progress: Progress = SILENT,
) -> Run:
    """`own` marks the user's own workload, which keeps their variables and working folder.

    `headroom` is told what each sample has used up, and can cut a batch of steps short.
    """
    scratch = Path(tempfile.mkdtemp(prefix="leakbench-"))
    environ = workload_environ(launch, env or {}, scratch, inherit=own)
    cwd = Path.cwd() if own else scratch
    samples: list[Sample] = []
    status: Status = "ok"
    reason = None
    start = time.monotonic()
    with open_session(
        launch, environ, cwd, scratch, limits.max_memory, device, headroom
    ) as session:
        try:
            _drive(session, schedule, limits, samples, progress)
        except Stopped as stop:
            status, reason = stop.status, str(stop).replace(str(scratch), "<scratch>")
            if own and not isinstance(stop, Exited):
                words = session.last_words(hung=isinstance(stop, Overdue))
                reason += f"\nIts last output:\n{words}" if words else ""
    if reason and launch.prefix and not own:
        reason = reason.replace(str(launch.prefix), "<env>")
    return Run(
        status=status,
        reason=reason,
        steps=session.steps,
        peak=session.peak,
        wall_seconds=round(time.monotonic() - start, 3),
        substitutions=list(launch.substitutions),
        samples=samples,
    )


def _drive(
    session: Session, schedule: Schedule, limits: Limits, samples: list[Sample], progress: Progress
) -> None:
    progress.detail("setting up")
    session.wait_ready(limits.setup)
    overdue = f"a step outlived the budget of {limits.budget:g} s"
    deadline = time.monotonic() + limits.budget
    samples.append(session.advance(0, limits.budget, limits.grace, overdue))
    sampling = 0.0
    while steps := schedule(samples):
        left = deadline - time.monotonic()
        if not limits.must_finish:
            # Start no step that is likely to outlive the grace.
            left -= max(0, 1.5 * samples[-1].seconds / max(1, session.steps) - limits.grace)
            if left <= 0:
                return
        elif left <= 0:
            reason = f"the budget of {limits.budget:g} s ended after {session.steps:,} steps"
            raise Stopped("capped", reason)
        start = time.monotonic()
        # Collecting a huge heap takes seconds, which are not the step's fault.
        samples.append(session.advance(steps, left, limits.grace + 2 * sampling, overdue))
        sampling = max(0, time.monotonic() - start - samples[-1].seconds + samples[-2].seconds)
        progress.detail(f"step {session.steps:,}")


def anonymize(text: str, places: Mapping[Path, str]) -> str:
    """Results get published, so they hold no path or name of the machine."""
    named = {Path.home(): "~", Path(tempfile.gettempdir()): "<tmp>", **places}
    for path in sorted(named, key=lambda path: -len(str(path))):
        if len(path.parts) > 1:
            text = re.sub(rf"(?<![\w>]){re.escape(str(path))}\b", named[path], text)
    text = re.sub(r"\b(https?://)[^\s/'\")]+", r"\1<server>", text)
    return re.sub(rf"(?<![\w<-]){re.escape(socket.gethostname())}(?![\w>-])", "<host>", text)
