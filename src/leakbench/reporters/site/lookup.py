"""What the front page's look-up knows of each case: `audit`'s evidence, in few bytes."""

import re
from itertools import groupby
from typing import Any

import msgspec

from leakbench import wording
from leakbench.catalog import Case
from leakbench.catalog.families import BUILD_LABEL, BUILD_SUFFIX, SAME_CODE
from leakbench.reporters.site.advice import Workaround
from leakbench.reporters.site.overview import Overview
from leakbench.tasks.audit.conditions import Condition
from leakbench.tasks.audit.evidence import is_python_case, is_python_leak
from leakbench.tasks.audit.ranges import VersionRun

# In the order in which they need each other.
SCRIPTS = ("versions", "markers", "requirements", "judge", "catalog", "query", "view")
FAMILIES = {"suffix": BUILD_SUFFIX.pattern, "label": BUILD_LABEL.pattern, "same": SAME_CODE}
_KINDS = {
    "churn": "GC churn",
    "bounded-cache": "a cache",
    "allocator": "the allocator's doing",
    "shared-pages": "shared or mapped pages",
}


class Known(msgspec.Struct, omit_defaults=True):
    """The case's names and title are in the page already."""

    words: str
    trigger: str = ""
    package: str = ""  # if not the library's name
    versions_of: str = ""
    kind: str = ""  # if not a leak
    foreign: bool = False  # not a Python package
    # Stretches of one answer: the answer, the versions, and for each its rate or why it has none.
    points: list[tuple[bool | None, str, list[str]]] | None = None
    conditions: list[dict[str, str]] = []
    doubts: list[dict[str, str]] = []
    workarounds: list[tuple[str, str, str]] = []  # advice, code, limits
    caveats: list[str] = []


def data(cases: list[Overview]) -> dict[str, Any]:
    return {one.case.name: msgspec.to_builtins(_known(one)) for one in cases}


def examples(cases: list[Overview]) -> list[str]:
    """Of what to type, from this site's own cases: a version that leaks, and a name."""
    leaks = [
        f"{one.case.spec.package} {point.version}"
        for one in cases
        if one.evidence and is_python_leak(one.case) and not one.evidence.conditions
        for point in one.evidence.points
        if point.leaks
    ]
    return sorted(leaks, key=len)[:1] + [one.case.library for one in cases[:1]]


def _known(overview: Overview) -> Known:
    case, spec = overview.case, overview.case.spec
    known = Known(words=_words(case), trigger=spec.trigger)
    if not (evidence := overview.evidence):
        return known
    cures = (Workaround(case, case.variants[name], []) for name in evidence.cures)
    return msgspec.structs.replace(
        known,
        package=spec.package * (spec.package != case.library),
        versions_of=spec.versions_of,
        kind=_KINDS.get(spec.problem.kind, ""),
        foreign=not is_python_case(case),
        points=[
            _stretch(leaks, list(points))
            for leaks, points in groupby(evidence.points, lambda point: point.leaks)
        ],
        conditions=list(map(_condition, evidence.conditions)),
        doubts=list(map(_condition, evidence.doubts)),
        workarounds=[(one.variant.about, one.code, one.variant.limits) for one in cures],
        caveats=[*wording.only_reduced(overview.account.reported), *overview.advice.relapses],
    )


def _stretch(leaks: bool | None, points: list[VersionRun]) -> tuple[bool | None, str, list[str]]:
    notes = [_note(point) for point in points if leaks is not False]
    return leaks, " ".join(str(point.version) for point in points), notes


def _note(point: VersionRun) -> str:
    if point.leaks:
        return "reduced to " * point.reduced + point.rate
    brief = point.why_open.partition(":")[0].replace("-", " ")
    return "machines disagree" if point.disputed else brief


def _condition(condition: Condition) -> dict[str, str]:
    ends = {"edge": str(condition.edge), "clean": str(condition.clean)}
    return {"name": condition.name, **ends, "text": str(condition)}


def _words(case: Case) -> str:
    """Those of the symptom and the cause that the page does not hold otherwise."""
    spec = case.spec
    there, more = (
        re.findall(r"[^\W_]{2,}", text.lower())
        for text in (f"{spec.title} {spec.trigger}", f"{spec.symptom} {spec.cause}")
    )
    return " ".join(word for word in dict.fromkeys(more) if word not in there)
