"""Results in words, the same in the terminal and on the dashboard."""

from collections.abc import Sequence

from leakbench.catalog import Case
from leakbench.results.measurement import Measurement
from leakbench.units import format_quantity
from leakbench.verdict.ranges import Affected, affected_ranges

NOT_MEASURED = "not measured"

_VERBS = {"leak": "leaks", "churn": "churns", "bounded-cache": "keeps growing"}


def summary(case: Case, answers: Sequence[tuple[str, bool | None]]) -> str:
    """For example "introduced in 0.8.0, fixed in 1.5.0"."""
    measured = [pin for pin, answer in answers if answer is not None]
    if not measured:
        return NOT_MEASURED
    spans = affected_ranges(answers)
    kind = case.spec.problem.kind
    if spans:
        text = "; ".join(_span(span, _VERBS[kind], answers[-1][0]) for span in spans)
        if len(measured) == 1:
            text = f"present in {measured[0]} (the only version measured)"
        return f"churn, not a leak: {text}" if kind == "churn" else text
    where = measured[0] if len(measured) == 1 else f"any of {len(measured)} measured versions"
    if kind == "bounded-cache":
        return f"a bounded cache, not a leak: no lasting growth in {where}"
    return f"not reproduced in {where}"


def _span(span: Affected, verb: str, newest: str) -> str:
    if span.introduced:
        start = f"introduced in {span.introduced}"
    else:
        start = f"present in {span.first} (the oldest measured)"
    if span.fixed:
        end = f"fixed in {span.fixed}"
    elif span.last == newest:
        end = f"still {verb} in the newest ({newest})"
    else:
        end = f"no fix seen up to {span.last} (the newest measured)"
    if len(span.unmeasured) > 5:
        return f"{start}, {end}; no answer at {len(span.unmeasured)} pins in between"
    gap = f"; no answer at {', '.join(span.unmeasured)}" if span.unmeasured else ""
    return f"{start}, {end}{gap}"


def metric_text(case: Case, name: str, value: float) -> str:
    metric = case.metrics[name]
    quantity = format_quantity(value, metric.unit)
    return f"{quantity}/{case.spec.step_name}" if metric.take == "per_step" else quantity


def why_no_answer(case: Case, measurement: Measurement) -> str | None:
    """None when there is an answer."""
    if measurement.reproduced is not None:
        return None
    if measurement.stale:
        return f"stale: the {' and the '.join(measurement.stale_because)} changed since this run"
    if measurement.status != "ok":
        return f"{measurement.status}: {measurement.reason}"
    if measurement.metrics[case.spec.problem.metric] is None:
        return f"the workload's counters() gave no '{case.spec.problem.metric}'"
    return f"inconclusive: {measurement.steps:,} steps did not show whether the growth lasts"
