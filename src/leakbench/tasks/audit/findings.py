"""An inventory, held against the measured cases."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from packaging.utils import canonicalize_name
from packaging.version import Version

from leakbench import wording
from leakbench.catalog import REPORTED, Case, Catalog
from leakbench.catalog.case import RETAINED
from leakbench.errors import LeakbenchError
from leakbench.results.account import account_of
from leakbench.results.culprits import Culprit
from leakbench.results.store import Store
from leakbench.tasks.audit.conditions import PYTHON, Condition, family
from leakbench.tasks.audit.evidence import Evidence, Point, gather
from leakbench.tasks.audit.inventory import Entry, Inventory, Unchecked


class Workaround(Struct, frozen=True):
    about: str
    measured_at: list[str]


class Finding(Struct, frozen=True, kw_only=True):
    """The fields are the keys of `--json`, and so a promise."""

    case: str
    package: str
    version: str
    source: str
    title: str
    basis: Literal["measured", "between"]
    measured_at: list[str]
    rate: str
    machines: list[str]
    trigger: str
    conditions: list[str]
    fixed: str | None
    commits: list[Culprit]
    workarounds: list[Workaround]
    report: str | None


class Audit(Struct, kw_only=True):
    checked: int
    findings: list[Finding] = []
    unchecked: list[Unchecked] = []
    damaged: list[str] = []  # a message for each case or result that could not be read


def audit(inventory: Inventory, catalog: Catalog, store: Store) -> Audit:
    entries = inventory.entries
    result = Audit(checked=len({(e.name, e.public) for e in entries}))
    for name in sorted(set(catalog.names) - set(catalog.commit_names)):
        try:
            case = catalog.case(name)
            package = canonicalize_name(case.spec.package)
            if (own := [e for e in entries if e.name == package]) and _is_python_leak(case):
                evidence = gather(account_of(case, store))
                for outcome in _outcomes(own, evidence, inventory):
                    if isinstance(outcome, Finding):
                        result.findings.append(outcome)
                    else:
                        result.unchecked.append(outcome)
        except LeakbenchError as error:  # one faulty case must not hide the others' findings
            result.unchecked.append(Unchecked(name, f"the case {name}", str(error)))
            result.damaged.append(str(error))
    result.damaged += store.damaged.values()
    result.unchecked += inventory.unchecked
    return result


def _is_python_leak(case: Case) -> bool:
    """A Scala or Julia library can share its name with a Python package."""
    reported = case.variants[REPORTED]
    python = reported.workload.suffix == ".py" and reported.runtime in (None, "python")
    return python and case.spec.problem.kind == "leak"


def _outcomes(
    entries: Sequence[Entry], evidence: Evidence, inventory: Inventory
) -> list[Finding | Unchecked]:
    """One for each version, however often it is listed."""
    outcomes: dict[Version, Finding | Unchecked] = {}
    distinct: dict[tuple[str, str], Entry] = {}
    for entry in entries:
        distinct.setdefault((entry.version, entry.marker), entry)
    for entry in distinct.values():
        settled = isinstance(outcomes.get(entry.public), Finding)
        if not settled and (outcome := _judge(entry, evidence, inventory)):
            outcomes[entry.public] = outcome
    return list(outcomes.values())


def _judge(entry: Entry, evidence: Evidence, inventory: Inventory) -> Finding | Unchecked | None:
    name, version = evidence.case.name, entry.public
    answered = [point for point in evidence.points if point.leaks is not None]
    if not answered:
        reasons = dict.fromkeys(map(_why_open, evidence.points))
        why = f" ({'; '.join(reasons)})" if reasons else ""
        return entry.unchecked(f"{name} has no current measurement{why}; run: leakbench run {name}")
    around = _around(answered, version)
    inside = [point.leaks for point in around] == [True, True] or (
        bool(around[0].leaks) and around[0].version == version
    )
    if not inside:  # then a pin without an answer is no less a neighbour than one with
        around = _around(evidence.points, version)
    if all(point.leaks is False for point in around):
        return None
    pythons = entry.installed_on(inventory.pythons)
    if not pythons:
        return entry.unchecked(f"its marker keeps it from being installed ({entry.marker})")
    states = {_state(condition, inventory, pythons) for condition in evidence.conditions}
    if False in states and True not in states:
        return None
    if not inside:
        known = " and ".join(map(_said, around))
        pinned = around[0].version == version
        lack = "has no answer" if pinned else "was not measured"
        return entry.unchecked(f"{name} {lack} at this version; {known}")
    doubts = [c for c in evidence.doubts if _state(c, inventory, pythons) is False]
    if doubts:
        needs = " and ".join(map(str, doubts))
        return entry.unchecked(f"{name} leaks with {needs}, and has no answer without")
    if False in states or states == {None}:
        needs = " and ".join(map(str, evidence.conditions))
        hint = "; give --python X.Y" if any(c.name == PYTHON for c in evidence.conditions) else ""
        return entry.unchecked(f"{name} leaks with {needs}, which is not settled here{hint}")
    return _finding(entry, evidence, around)


def _around(points: Sequence[Point], version: Version) -> list[Point]:
    """The point at `version`, or else the nearest on each side that has one."""
    below = [point for point in points if point.version <= version][-1:]
    above = [point for point in points if point.version > version][:1]
    return below if below and below[0].version == version else below + above


def _said(point: Point) -> str:
    if point.leaks is None:
        return f"{point.version} is open ({_why_open(point)})"
    return f"{point.version} {'leaks' if point.leaks else 'does not leak'}"


def _why_open(point: Point) -> str:
    reason = wording.why_unanswered(point.cell) or wording.dispute(point.cell)
    return reason.partition("\n")[0]


def _state(condition: Condition, inventory: Inventory, pythons: tuple[Version, ...]) -> bool | None:
    """None when the inventory does not say, or allows both answers."""
    if condition.name == PYTHON:
        answers = set(map(condition.holds, pythons))
        return answers.pop() if len(answers) == 1 else None
    answers = {
        condition.holds(entry.public)
        for entry in inventory.entries
        if family(entry.name) == condition.name and entry.installed_on(pythons)
    }
    return True if True in answers else False if answers == {False} else None


def _finding(entry: Entry, evidence: Evidence, around: Sequence[Point]) -> Finding:
    case = evidence.case
    fixes = (p.version for p in evidence.points if p.version > entry.public and p.leaks is False)
    fixed = next(fixes, None)
    return Finding(
        case=case.name,
        package=entry.name,
        version=entry.version,
        source=entry.source,
        title=case.spec.title,
        basis="measured" if len(around) == 1 else "between",
        measured_at=[str(point.version) for point in around],
        rate=" and ".join(dict.fromkeys(_rate(case, point) for point in around)),
        machines=list(dict.fromkeys(filter(None, (point.cell.machine for point in around)))),
        trigger=case.spec.trigger,
        conditions=[*map(str, evidence.conditions), *filter(None, [entry.marker])],
        fixed=str(fixed) if fixed else None,
        commits=evidence.commits,
        workarounds=[
            Workaround(about, list(map(str, versions)))
            for about, versions in evidence.workarounds.items()
        ],
        report=case.spec.report or None,
    )


def _rate(case: Case, point: Point) -> str:
    """Threads or descriptors where those are what grows; otherwise bytes, which all can weigh."""
    assert point.cell.result
    row = point.cell.result.measurement
    name = RETAINED if row.resource == "memory" else case.spec.problem.metric
    return wording.metric_text(case, name, row.metrics[name] or 0)
