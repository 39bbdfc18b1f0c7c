"""Regressions and fixes: where a track's answer changes, and what else changed there."""

import datetime
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from packaging.version import InvalidVersion, Version

from leakbench import wording
from leakbench.catalog.lock import Moved, moved
from leakbench.reporters.site.cells import detail
from leakbench.results.account import Cell, Track


@dataclass(frozen=True)
class Change:
    """`present` is a problem at the oldest measured pin, whose start was not seen."""

    kind: Literal["introduced", "fixed", "present"]
    track: Track
    before: Cell | None
    after: Cell

    @property
    def title(self) -> str:
        case, variant = self.track.case, self.track.variant
        verb = "already present" if self.kind == "present" else self.kind
        text = f"{wording.KINDS[case.spec.problem.kind].noun} {verb} in {self.after.pin.name}"
        where = ", in a model" * variant.model + ", on a GPU" * variant.gpu
        return f"{case.spec.package}{where}: {text}"

    @property
    def id(self) -> str:
        """The same on every publish, so that a feed reader shows a change once."""
        name = f"leakbench:{self.after.pin.label}/{self.track.variant.name}/{self.kind}"
        return uuid.uuid5(uuid.NAMESPACE_URL, name).urn

    @property
    def released(self) -> datetime.date | None:
        return self.after.pin.lock.released

    @property
    def measured(self) -> datetime.datetime:
        return max(c.result.measurement.date for c in (self.before, self.after) if c and c.result)

    @property
    def figures(self) -> str:
        """Two machines' figures are never set side by side without their names."""
        if self.before is None:
            return f"{detail(self.after)} in the oldest version measured"
        return " ".join(
            f"{word} {detail(cell)} in {cell.pin.name}" + f" on {cell.machine}" * (not self.machine)
            for word, cell in (("from", self.before), ("to", self.after))
        )

    @property
    def machine(self) -> str | None:
        """None if the two sides were measured on different ones."""
        return (
            self.after.machine
            if (self.before or self.after).machine == self.after.machine
            else None
        )

    @property
    def gap(self) -> str | None:
        """Says so when the change may lie in a version that has no answer."""
        if self.before is None:
            return None
        old, new = self.before.pin, self.after.pin
        pins = self.track.case.pins
        if between := pins[pins.index(old) + 1 : pins.index(new)]:
            return _unmeasured(old.name, new.name, [pin.name for pin in between])
        if _skips(old.lock.version, new.lock.version):
            return f"Any release between {old.name} and {new.name} was not measured."
        return None

    @property
    def moved(self) -> list[Moved]:
        if self.before is None:
            return []
        old, new = (c.pin.lock_for(c.variant).versions() for c in (self.before, self.after))
        return moved(old, new, self.track.case.spec.package)


def changes_of(track: Track) -> Iterator[Change]:
    cells = {cell.pin.name: cell for cell in track.cells}
    for span in track.spans:
        if span.last_good:
            yield Change("introduced", track, cells[span.last_good], cells[span.first])
        else:
            yield Change("present", track, None, cells[span.first])
        if span.fixed:
            yield Change("fixed", track, cells[span.last], cells[span.fixed])


def gaps_of(track: Track) -> list[str]:
    """What was not measured at a change, or between two versions that reproduce."""
    gaps = [change.gap for change in changes_of(track) if change.gap]
    answers = [(cell.pin.name, cell.answer) for cell in track.cells]
    place = {pin: index for index, (pin, _) in enumerate(answers)}
    for span in track.spans:
        inside = answers[place[span.first] : place[span.last]]
        if missing := [pin for pin, answer in inside if answer is None]:
            gaps.append(_unmeasured(span.first, span.last, missing))
    return gaps


def _unmeasured(old: str, new: str, pins: list[str]) -> str:
    names = ", ".join(pins) if len(pins) <= 5 else f"{len(pins)} pinned versions"
    return f"Not measured between {old} and {new}: {names}."


def newest_first(changes: Iterable[Change]) -> list[Change]:
    """By release date; those without one come last."""
    return sorted(changes, key=lambda change: change.released or datetime.date.min, reverse=True)


def _skips(old: str, new: str) -> bool:
    """Whether the numbering jumps, as from 1.1.1 to 1.4.0. No list of releases is at hand."""
    try:
        before, after = ((*Version(text).release, 0, 0)[:3] for text in (old, new))
    except InvalidVersion:
        return False
    major, minor, patch = before
    successors = [(major, minor, patch + 1), (major, minor + 1, 0), (major + 1, 0, 0)]
    return after != before and after not in successors
