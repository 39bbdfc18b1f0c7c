"""An inventory, held against the measured cases."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from packaging.utils import canonicalize_name
from packaging.version import Version

from leakbench.catalog import Catalog
from leakbench.errors import LeakbenchError
from leakbench.results.companions import PYTHON, family
from leakbench.results.culprits import Culprit
from leakbench.results.index import Index
from leakbench.results.store import Store
from leakbench.tasks.audit.conditions import Condition
from leakbench.tasks.audit.dossier import Dossier, Release, Workaround, dossier_of
from leakbench.tasks.audit.evidence import is_python_case, is_python_leak
from leakbench.tasks.audit.inventory import NOT_PINNED, Entry, Inventory, Unchecked
from leakbench.tasks.audit.ranges import leaks_at, leaks_in, neighbours
from leakbench.verdict.ranges import skips

MAY_LEAK = "allows a version that leaks"

Basis = Literal["measured", "between", "range", "possible"]


class Finding(Struct, frozen=True, kw_only=True):
    """The fields are the keys of `--json`, and so a promise."""

    case: str
    package: str
    version: str
    source: str
    title: str
    basis: Basis
    measured_at: list[str]
    rate: str
    machines: list[str]
    trigger: str
    conditions: list[str]
    fixed: str | None
    fix_is_exact: bool  # or else an unmeasured release before `fixed` may have the fix too
    caveats: list[str]
    commits: list[Culprit]
    workarounds: list[Workaround]
    report: str | None


class Audit(Struct, kw_only=True):
    checked: int = 0
    packages: int = 0
    with_case: int = 0
    findings: list[Finding] = []
    possible: list[Finding] = []  # each is in `unchecked` too, which holds all that is not settled
    unchecked: list[Unchecked] = []
    damaged: list[str] = []  # a message for each input, case or result that could not be read


def audit(inventory: Inventory, catalog: Catalog, store: Store, *, indexed: bool = False) -> Audit:
    index = Index(store, dossier_of, Dossier, name="audit" if indexed else None)
    result = Audit(damaged=list(inventory.damaged))
    listed = list(dict.fromkeys([*inventory.entries, *inventory.python_entries]))
    by_family = defaultdict(list)
    for entry in listed:
        by_family[family(entry.name)].append(entry)
    covered: set[str] = set()
    unsettled: set[tuple[str, str]] = set()
    for name in sorted(set(catalog.names) - set(catalog.commit_names)):
        try:
            case = catalog.case(name)
            if not is_python_case(case):
                continue
            package = family(canonicalize_name(case.spec.package))
            covered.add(package)
            if (own := by_family.get(package)) and is_python_leak(case):
                for entry, outcome in _outcomes(own, index.answer(case), inventory):
                    if not _record(result, entry, outcome):
                        unsettled.add((entry.name, entry.version))
        except LeakbenchError as error:  # one faulty case must not hide the others' findings
            result.unchecked.append(Unchecked(name, f"the case {name}", str(error)))
            result.damaged.append(str(error))
    index.save()
    result.damaged += store.damaged.values()
    entries = listed if PYTHON in covered else inventory.entries
    ranges = [entry for entry in entries if entry.allowed]
    result.unchecked += [
        *(e.unchecked(NOT_PINNED) for e in ranges if family(e.name) not in {*covered, PYTHON}),
        *(item for name, item in inventory.aside.items() if family(name) in covered),
        *inventory.unchecked,
    ]
    result.unchecked = list(dict.fromkeys(result.unchecked))
    # The interpreter alone does not make an input of which nothing was read a checked one.
    pinned = {(e.name, e.public) for e in inventory.entries if not e.allowed}
    judged = {
        (e.name, e.version) for e in inventory.entries if e.allowed and family(e.name) in covered
    }
    result.checked = len(pinned) + len(judged - unsettled)
    names = {*(entry.name for entry in entries), *inventory.aside}
    result.packages = len(names)
    result.with_case = sum(family(name) in covered for name in names)
    return result


def _record(result: Audit, entry: Entry, outcome: Finding | Unchecked) -> bool:
    """Whether that settles the entry."""
    if isinstance(outcome, Unchecked):
        result.unchecked.append(outcome)
    elif outcome.basis == "possible":
        result.possible.append(outcome)
        result.unchecked.append(entry.unchecked(f"{MAY_LEAK} ({outcome.case})"))
    else:
        result.findings.append(outcome)
        return True
    return False


def _outcomes(
    entries: Sequence[Entry], dossier: Dossier, inventory: Inventory
) -> list[tuple[Entry, Finding | Unchecked]]:
    """One for each version or range, however often it is listed."""
    outcomes: dict[Version | str, tuple[Entry, Finding | Unchecked]] = {}
    distinct: dict[tuple[object, ...], Entry] = {}
    for entry in entries:
        distinct.setdefault((entry.version, entry.marker, entry.built_for), entry)
    pythons = inventory.pythons
    for entry in distinct.values():
        key = entry.version if entry.allowed else entry.public
        settled = key in outcomes and isinstance(outcomes[key][1], Finding)
        if not settled and (outcome := _judge(entry, dossier, inventory, pythons)):
            outcomes[key] = entry, outcome
    return list(outcomes.values())


def _judge(
    entry: Entry, dossier: Dossier, inventory: Inventory, pythons: tuple[Version, ...]
) -> Finding | Unchecked | None:
    name, points = dossier.case, dossier.releases
    if all(point.leaks is None for point in points):
        reasons = dict.fromkeys(point.why_open for point in points)
        why = f" ({'; '.join(reasons)})" if reasons else ""
        return entry.unchecked(f"{name} has no current measurement{why}; run: leakbench run {name}")
    if entry.allowed:
        answers = leaks_in(points, entry.allowed)
    else:
        answers = {entry.public: leaks_at(points, entry.public)}
    if set(answers.values()) == {False}:
        return None
    pythons = entry.installed_on(pythons)
    if not pythons:
        return entry.unchecked(f"its marker keeps it from being installed ({entry.marker})")
    states = {_state(condition, inventory, pythons) for condition in dossier.conditions}
    if False in states and True not in states:
        return None
    leaking = [version for version, answer in answers.items() if answer]
    if not leaking:
        unknown = [version for version, answer in answers.items() if answer is None]
        return entry.unchecked(f"{name} {_gap(entry, points, unknown)}")
    if len(leaking) < len(answers):
        return _finding(entry, dossier, leaking, certain=False)
    doubts = [c for c in dossier.doubts if _state(c, inventory, pythons) is False]
    if doubts:
        needs = " and ".join(map(str, doubts))
        return entry.unchecked(f"{name} leaks with {needs}, and has no answer without")
    if False in states or states == {None}:
        needs = " and ".join(map(str, dossier.conditions))
        hint = "; give --python X.Y" if any(c.name == PYTHON for c in dossier.conditions) else ""
        return entry.unchecked(f"{name} leaks with {needs}, which is not settled here{hint}")
    return _finding(entry, dossier, leaking, certain=True)


def _gap(entry: Entry, points: Sequence[Release], unknown: Sequence[Version]) -> str:
    if not unknown:
        return "was measured at no version in this range"
    near = neighbours(points, unknown[0])
    lack = "has no answer" if near[0].version == unknown[0] else "was not measured"
    where = "for part of this range" if entry.allowed else "at this version"
    return f"{lack} {where}; {' and '.join(map(_said, near))}"


def _said(point: Release) -> str:
    if point.leaks is None:
        return f"{point.version} is open ({point.why_open})"
    return f"{point.version} {'leaks' if point.leaks else 'does not leak'}"


def _state(condition: Condition, inventory: Inventory, pythons: tuple[Version, ...]) -> bool | None:
    """None when the inventory does not say, or allows both answers."""
    if condition.name == PYTHON:
        answers = set(map(condition.holds, pythons))
        return answers.pop() if len(answers) == 1 else None
    states = set()
    for entry in inventory.entries:
        if family(entry.name) == condition.name and entry.installed_on(pythons):
            answers = set(map(condition.holds, entry.samples([condition.edge, condition.clean])))
            states.add(answers.pop() if len(answers) == 1 else None)
    return True if True in states else False if states == {False} else None


def _finding(entry: Entry, dossier: Dossier, leaking: Sequence[Version], certain: bool) -> Finding:
    points = dossier.releases
    fixed = next((p.version for p in points if p.version > leaking[-1] and p.leaks is False), None)
    last_leak = max(p.version for p in points if p.leaks and (not fixed or p.version < fixed))
    around = list({p.version: p for one in leaking for p in neighbours(points, one)}.values())
    basis: Basis = "measured" if len(around) == 1 else "between"
    if entry.allowed:
        basis = "range" if certain else "possible"
    rates = (point.rate for point in (around[0], around[-1]))
    return Finding(
        case=dossier.case,
        package=entry.name,
        version=entry.version,
        source=entry.source,
        title=dossier.title,
        basis=basis,
        measured_at=[str(point.version) for point in around],
        rate=" and ".join(dict.fromkeys(rates)),
        machines=list(dict.fromkeys(filter(None, (point.machine for point in around)))),
        trigger=dossier.trigger,
        conditions=[*map(str, dossier.conditions), *filter(None, [entry.marker])],
        fixed=str(fixed) if fixed else None,
        fix_is_exact=bool(fixed) and not skips(str(last_leak), str(fixed)),
        caveats=dossier.caveats,
        commits=dossier.commits,
        workarounds=dossier.workarounds,
        report=dossier.report,
    )
