"""Words that only the dashboard needs; those it shares with the terminal are in `results`."""

import re

from leakbench import wording
from leakbench.catalog import Case, Pin, Variant
from leakbench.catalog.case import RETAINED
from leakbench.results.measurement import Measurement
from leakbench.units import format_quantity

_VERDICTS = {
    "growing": "still growing",
    "plateau": "levels off",
    "flat": "flat",
    "inconclusive": "inconclusive",
}
_MILESTONES = {RETAINED: 1e9, "fds": 1000, "threads": 1000}


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def plural(word: str) -> str:
    if re.search(r"[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")


def steps(case: Case, count: float) -> str:
    word = case.spec.step_name
    return f"{count:,.0f} {word if count == 1 else plural(word)}"


def metric_name(case: Case, name: str) -> str:
    return case.metrics[name].about or sentence(name.replace("_", " "))


def metric_title(case: Case, name: str) -> str:
    rate = case.metrics[name].take == "per_step"
    return metric_name(case, name) + (f", per {case.spec.step_name}" if rate else "")


def verdict(measurement: Measurement) -> str:
    if measurement.verdict is None:
        return ""
    resource = {"fds": "descriptors", "gpu": "GPU memory"}.get(measurement.resource or "")
    what = resource or measurement.resource or "memory"
    if measurement.verdict == "growing" and measurement.reproduced is False:
        return f"{what}: some growth remains"
    return f"{what}: {_VERDICTS[measurement.verdict]}"


def marks(variant: Variant) -> list[str]:
    return ["model"] * variant.model + ["GPU"] * variant.gpu


def subject(pin: Pin) -> str:
    """Of a pin that is an upstream commit."""
    return pin.subject or ""


def meaning(case: Case, measurement: Measurement) -> str | None:
    """For example "1 GB after 480 fits". Only a leak can be carried forward like that."""
    problem = case.spec.problem
    if problem.kind != "leak" or not measurement.reproduced:
        return None
    if problem.metric in _MILESTONES:
        name = problem.metric
    elif measurement.resource == "memory":
        name = RETAINED
    else:
        return None
    rate = measurement.metrics[name]
    if not rate or rate <= 0:
        return None
    total = format_quantity(_MILESTONES[name], case.metrics[name].unit)
    count = max(1, round(float(f"{_MILESTONES[name] / rate:.2g}")))
    return f"{wording.metric_text(case, name, rate)} makes {total} after {steps(case, count)}"
