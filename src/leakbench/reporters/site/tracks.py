"""A track: one variant on one machine, across the pins. No figure is taken from two of them."""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from leakbench import wording
from leakbench.catalog import REPORTED, Case, Pin, Variant
from leakbench.catalog.case import RETAINED
from leakbench.reporters.site import phrases
from leakbench.results.account import MachineReport, Result
from leakbench.results.store import Store
from leakbench.verdict.ranges import Affected

Key = tuple[str, str, str, str]  # machine, case, pin, variant

_MOST_UNFOLDED = 30
_ANSWERS = {True: ("yes", "reproduces"), False: ("no", "does not"), None: ("none", "not measured")}


@dataclass(frozen=True)
class Cell:
    pin: Pin
    variant: Variant
    result: Result | None
    damaged: bool = False
    count: int = 1  # more for a stretch of pins, from `pin` on, of which none was run

    @property
    def label(self) -> str:
        return self.pin.name if self.count == 1 else f"{self.count} more"

    @property
    def subject(self) -> str:
        return phrases.subject(self.pin) if self.count == 1 else ""

    @property
    def answer(self) -> bool | None:
        return self.result.measurement.reproduced if self.result else None

    @property
    def style(self) -> str:
        return _ANSWERS[self.answer][0]

    @property
    def word(self) -> str:
        return _ANSWERS[self.answer][1]

    @property
    def current(self) -> Result | None:
        """The result, unless it is stale or was cut short. Every figure comes through here."""
        row = self.result and self.result.measurement
        return self.result if row and row.status == "ok" and not row.stale else None

    def figure(self, metric: str) -> str:
        value = self.current.measurement.metrics[metric] if self.current else None
        return "" if value is None else wording.metric_text(self.pin.case, metric, value)

    @cached_property
    def detail(self) -> str:
        """The figure behind an answer, or in a word why there is none."""
        if self.result is None:
            return "damaged" if self.damaged else "not run"
        row = self.result.measurement
        if row.reproduced is not None:
            return self.figure(self.pin.case.spec.problem.metric)
        if row.stale:
            return "stale"
        return "inconclusive" if row.status == "ok" else row.status.replace("-", " ")

    @cached_property
    def retained(self) -> str:
        """The bytes beside an answer, where a leak is decided by a count."""
        problem = self.pin.case.spec.problem
        wanted = problem.kind == "leak" and problem.metric != RETAINED and self.answer is not None
        return self.figure(RETAINED) if wanted else ""

    @property
    def reason(self) -> str | None:
        if self.result:
            return wording.why_no_answer(self.pin.case, self.result.measurement)
        return "its result file is damaged" if self.damaged else None


@dataclass(frozen=True, eq=False)
class Track:
    machine: MachineReport
    variant: Variant
    cells: list[Cell]

    @property
    def case(self) -> Case:
        return self.machine.case

    @cached_property
    def answered(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.answer is not None]

    @cached_property
    def spans(self) -> list[Affected]:
        return self.machine.affected(self.variant.name)

    @property
    def summary(self) -> str:
        return self.machine.summary(self.variant.name)

    @property
    def is_report(self) -> bool:
        return self.variant.name == REPORTED

    @property
    def is_headline(self) -> bool:
        """The report's own run, or an answer from a model or a GPU run of it."""
        variant = self.variant
        stands_in = variant.role == "reported" and (variant.model or variant.gpu)
        return self.is_report or (stands_in and bool(self.answered))

    @property
    def name(self) -> str:
        """For example "On a GPU (cuda; NVIDIA A10, driver 550.54)"."""
        variant = self.variant
        if self.is_report:
            return "As reported"
        rows = (cell.current.measurement for cell in self.cells if cell.current)
        details = [variant.name] * (variant.name not in ("model", "gpu"))
        details += sorted({f"{row.gpu}, driver {row.driver}" for row in rows if row.gpu})
        kind = "A model, not the library" if variant.model else "On a GPU"
        return f"{kind} ({'; '.join(details)})" if details else kind

    @property
    def meaning(self) -> tuple[Pin, str] | None:
        """At the newest pin that reproduces."""
        for cell in reversed(self.answered):
            if cell.current and (text := phrases.meaning(self.case, cell.current.measurement)):
                return cell.pin, text
        return None

    @property
    def widest(self) -> int:
        """The longest text in a cell, in characters."""
        bold = 2  # what a label needs on top of its length
        widths = (max(len(c.label) + bold, len(c.detail), len(c.retained)) for c in self.cells)
        return max(widths, default=0)

    def cell(self, pin: str) -> Cell | None:
        return next((c for c in self.cells if c.pin.name == pin and c.count == 1), None)


def damaged_keys(store: Store) -> set[Key]:
    return {
        (machine, case, pin, file.removesuffix(".jsonl").removesuffix(".failed"))
        for *_, machine, _, case, pin, file in (path.parts for path in store.damaged)
    }


def tracks_of(machine: MachineReport, damaged: Set[Key]) -> list[Track]:
    """The report's own track has every pin; the others only those they have a result at."""
    case = machine.case
    tracks = []
    for variant in case.variants.values():
        cells = [
            Cell(
                pin,
                variant,
                machine.result(pin.name, variant.name),
                (machine.name, case.name, pin.name, variant.name) in damaged,
            )
            for pin in case.pins
        ]
        if variant.name == REPORTED:
            tracks.append(Track(machine, variant, _folded(cells)))
        elif cells := list(filter(_was_run, cells)):
            tracks.append(Track(machine, variant, cells))
    return tracks


def _was_run(cell: Cell) -> bool:
    return cell.result is not None or cell.damaged


def _folded(cells: list[Cell]) -> list[Cell]:
    """A bisection runs a few commits among hundreds, which would bury them."""
    if len(cells) <= _MOST_UNFOLDED:
        return cells
    kept = []
    for was_run, group in groupby(cells, _was_run):
        stretch = list(group)
        kept += stretch if was_run else [replace(stretch[0], count=len(stretch))]
    return kept
