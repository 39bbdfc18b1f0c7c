"""What the stored traces say about a case, one machine at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from leakbench import wording
from leakbench.catalog import REPORTED, Case, Pin, Variant
from leakbench.results.measurement import Measurement, evaluate
from leakbench.results.store import Store, Stored
from leakbench.trace import Machine
from leakbench.verdict.ranges import Affected, affected_ranges

JSON_FORMAT = 1


@dataclass(frozen=True)
class Result:
    pin: Pin
    variant: Variant
    stored: Stored
    measurement: Measurement


def load_result(store: Store, machine: str, pin: Pin, variant: Variant) -> Result | None:
    """The good trace; the failure instead if there is none, or if only the failure is current."""
    good, failed = store.load(machine, pin, variant)
    result = None
    if good:
        later = failed.trace if failed and failed.trace.date >= good.trace.date else None
        result = Result(pin, variant, good, evaluate(pin, variant, good.trace, later))
    if failed and (result is None or result.measurement.stale):
        failure = Result(pin, variant, failed, evaluate(pin, variant, failed.trace))
        return result if result and failure.measurement.stale else failure
    return result


@dataclass(frozen=True)
class MachineReport:
    case: Case
    name: str
    results: list[Result]

    @cached_property
    def _index(self) -> dict[tuple[str, str], Result]:
        return {(result.pin.name, result.variant.name): result for result in self.results}

    @property
    def machine(self) -> Machine:
        """As the newest trace describes it."""
        return max((result.stored.trace for result in self.results), key=lambda t: t.date).machine

    def result(self, pin: str, variant: str = REPORTED) -> Result | None:
        return self._index.get((pin, variant))

    def answers(self, variant: str = REPORTED) -> list[tuple[str, bool | None]]:
        """Every pin, oldest first, with whether it reproduces."""
        found = ((pin.name, self.result(pin.name, variant)) for pin in self.case.pins)
        return [(pin, result.measurement.reproduced if result else None) for pin, result in found]

    def answered(self, variant: str = REPORTED) -> int:
        return sum(answer is not None for _, answer in self.answers(variant))

    def affected(self, variant: str = REPORTED) -> list[Affected]:
        return affected_ranges(self.answers(variant))

    def summary(self, variant: str = REPORTED) -> str:
        return wording.summary(self.case, self.answers(variant))

    @property
    def stand_ins(self) -> list[Variant]:
        """Models and GPU runs of the report that have an answer. Their ranges are kept apart."""
        return [
            variant
            for variant in self.case.variants.values()
            if variant.role == "reported"
            and variant.name != REPORTED
            and self.answered(variant.name)
        ]


@dataclass(frozen=True)
class CaseReport:
    case: Case
    machines: list[MachineReport]

    @property
    def primary(self) -> MachineReport | None:
        """The machine that speaks for the case: the one with answers at the most pins."""
        return max(
            self.machines,
            key=lambda m: (m.answered(), sum(m.answered(v.name) for v in m.stand_ins)),
            default=None,
        )


def report_case(case: Case, store: Store, only_machine: str | None = None) -> CaseReport:
    machines = []
    for name in store.machines(case.name):
        if only_machine not in (None, name):
            continue
        found = (load_result(store, name, pin, v) for pin in case.pins for v in pin.variants)
        if results := [result for result in found if result]:
            machines.append(MachineReport(case, name, results))
    return CaseReport(case, machines)


def show_json(reports: list[CaseReport]) -> dict[str, Any]:
    """What `leakbench show --json` prints."""
    return {"format": JSON_FORMAT, "cases": [_case_json(report) for report in reports]}


def _case_json(report: CaseReport) -> dict[str, Any]:
    case, primary = report.case, report.primary
    spec = case.spec
    return {
        "case": case.name,
        "title": spec.title,
        "package": spec.package,
        "report": spec.report or None,
        "problem": {
            "kind": spec.problem.kind,
            "metric": spec.problem.metric,
            "threshold": spec.problem.threshold,
        },
        "pins": [pin.name for pin in case.pins],
        "machine": primary.name if primary else None,
        **(_ranges_json(primary) if primary else {"affected": [], "summary": wording.NOT_MEASURED}),
        "machines": [
            {
                "machine": machine.name,
                **_ranges_json(machine),
                "variants": [
                    {"variant": v.name, "model": v.model, **_ranges_json(machine, v.name)}
                    for v in machine.stand_ins
                ],
            }
            for machine in report.machines
        ],
        "measurements": [r.measurement for machine in report.machines for r in machine.results],
    }


def _ranges_json(machine: MachineReport, variant: str = REPORTED) -> dict[str, Any]:
    spans = machine.affected(variant)
    return {
        "affected": [{"introduced": span.introduced, "fixed": span.fixed} for span in spans],
        "summary": machine.summary(variant),
    }
