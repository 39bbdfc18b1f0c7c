"""Whether a workaround works: only beside a run, at the same pin, that has the problem."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from leakbench.reporters.site.tracks import Cell, Track

Outcome = Literal["works", "fails", "untested"]


@dataclass(frozen=True)
class Trial:
    cell: Cell
    baseline: Cell | None

    @property
    def outcome(self) -> Outcome:
        if self.cell.answer:
            return "fails"
        cured = self.cell.answer is False and self.baseline and self.baseline.answer
        return "works" if cured else "untested"

    @property
    def note(self) -> str | None:
        if self.outcome == "untested":
            return self.cell.reason or "the problem was not seen here without it"
        current = self.cell.current
        if self.outcome == "works" and current and current.measurement.verdict == "growing":
            return "some growth remains"
        return None


def trials(tracks: list[Track]) -> Iterator[Trial]:
    """`tracks` are one machine's. A model is held against a model, a GPU run against a GPU run."""
    for track in tracks:
        variant = track.variant
        if variant.role != "workaround":
            continue
        alike = (
            other
            for other in tracks
            if other.is_headline
            and (other.variant.model, other.variant.gpu) == (variant.model, variant.gpu)
        )
        baseline = next(alike, None)
        for cell in track.cells:
            yield Trial(cell, baseline.cell(cell.pin.name) if baseline else None)
