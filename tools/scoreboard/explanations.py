"""How `explain` is asked about one leak, and whether it has named the cause."""

import time
from typing import Literal

from msgspec import Struct

from leakbench.environments.builds.interpreter import Interpreter
from leakbench.errors import NoAnswer
from leakbench.measuring.workload import Limits, Workload
from leakbench.progress import SILENT
from leakbench.reporters.diagnosis import explanation_of
from leakbench.reporters.explanations import evidence
from leakbench.tasks.explain.targets import explain_file
from tools.scoreboard.contestants import environment
from tools.scoreboard.entries import Entry

Grade = Literal["named", "kind only", "wrong", "no answer"]


class Told(Struct, frozen=True):
    kind: str
    text: str  # what the first screen says of the main cause
    accounted: float
    seconds: float


def ask_why(entry: Entry) -> Told:
    """At the command's defaults."""
    with environment("leakbench", entry) as python:
        start = time.monotonic()
        try:
            found = explain_file(
                Workload(entry.file),
                Interpreter(str(python)),
                Limits(30, 4 * 10**9),
                SILENT,
                explanation_of,
            )
        except NoAnswer as error:
            return Told("unknown", str(error), 0, round(time.monotonic() - start, 1))
    text = "\n".join([found.summary, *(line for block in evidence(found) for line in block.lines)])
    return Told(found.kind, text, found.accounted, round(time.monotonic() - start, 1))


def grade(entry: Entry, told: Told) -> Grade:
    if told.kind == "unknown":
        return "no answer"
    if told.kind not in entry.kinds:
        return "wrong"
    named = not entry.cause_words or any(word in told.text for word in entry.cause_words)
    return "named" if named else "kind only"
