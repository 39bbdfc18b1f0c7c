"""A case's evidence as plain data: all that `audit` asks of its traces, for the index to keep."""

from msgspec import Struct
from packaging.version import Version

from leakbench import wording
from leakbench.catalog.case import RETAINED
from leakbench.results.account import Account
from leakbench.results.culprits import Culprit
from leakbench.tasks.audit.conditions import Condition
from leakbench.tasks.audit.evidence import VersionRun, gather


class Workaround(Struct, frozen=True, omit_defaults=True):
    about: str
    measured_at: list[str]
    code: str = ""
    limits: str = ""


class MeasuredRelease(Struct, frozen=True):
    version: Version
    leaks: bool | None
    machine: str | None
    rate: str  # where it leaks
    why_open: str  # where that is not known


class KnownLeak(Struct, frozen=True, kw_only=True):
    case: str
    title: str
    trigger: str
    report: str | None
    releases: list[MeasuredRelease]
    conditions: list[Condition]
    doubts: list[Condition]
    workarounds: list[Workaround]
    commits: list[Culprit]
    caveats: list[str]


def known_leak_of(account: Account) -> KnownLeak:
    evidence, spec = gather(account), account.case.spec
    return KnownLeak(
        case=account.case.name,
        title=spec.title,
        trigger=spec.trigger,
        report=spec.report or None,
        releases=[
            MeasuredRelease(
                point.version, point.leaks, point.cell.machine, _rate(point), _why_open(point)
            )
            for point in evidence.points
        ],
        conditions=evidence.conditions,
        doubts=evidence.doubts,
        workarounds=[
            Workaround(variant.about, list(map(str, versions)), variant.code, variant.limits)
            for variant, versions in evidence.cures
        ],
        commits=evidence.commits,
        caveats=evidence.caveats,
    )


def _rate(point: VersionRun) -> str:
    """Threads or descriptors where those are what grows; otherwise bytes, which all can weigh."""
    if not point.leaks or not point.cell.result:
        return ""
    case, row = point.cell.pin.case, point.cell.result.measurement
    name = RETAINED if row.resource == "memory" else case.spec.problem.metric
    return wording.metric_text(case, name, row.metrics[name] or 0)


def _why_open(point: VersionRun) -> str:
    if point.leaks is not None:
        return ""
    reason = wording.why_unanswered(point.cell) or wording.dispute(point.cell)
    return reason.partition("\n")[0]
