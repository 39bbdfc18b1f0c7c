"""A check's answer. The fields are the keys of `--json`, and so a promise."""

from msgspec import Struct

from leakbench.errors import EXIT_FOUND, EXIT_NO_ANSWER
from leakbench.trace import Run, Status
from leakbench.verdict.finding import Resource, find, resident_only
from leakbench.verdict.series import Verdict

FORMAT = 1


class Outcome(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    status: Status
    reason: str | None
    verdict: Verdict | None
    resource: Resource | None
    growth_per_step: float | None
    spread: tuple[float, float] | None
    since_step: int | None
    steps: int
    samples: int
    step_seconds: float
    peak_bytes: int | None
    fragmentation: bool

    @property
    def exit_code(self) -> int:
        if self.verdict == "growing":
            return EXIT_FOUND
        return 0 if self.verdict in ("flat", "plateau") else EXIT_NO_ANSWER


def outcome_of(run: Run) -> Outcome:
    finding = find(run)
    growth = finding.growth if finding else None
    level = growth is not None and growth.verdict in ("flat", "plateau")
    return Outcome(
        status=run.status,
        reason=run.reason,
        verdict=growth.verdict if growth else None,
        resource=finding.resource if finding else None,
        growth_per_step=round(growth.rate, 6) if growth else None,
        spread=(round(growth.low, 6), round(growth.high, 6)) if growth else None,
        since_step=growth.since if growth else None,
        steps=run.steps,
        samples=len(run.samples),
        step_seconds=run.samples[-1].seconds if run.samples else 0,
        peak_bytes=run.peak,
        fragmentation=level and resident_only(run.samples) > 0,
    )
