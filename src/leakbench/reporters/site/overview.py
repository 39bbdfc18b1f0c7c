"""A case at a glance: its changes, and what to do."""

from dataclasses import dataclass
from functools import cached_property

from leakbench import wording
from leakbench.catalog import Case, Pin, Variant
from leakbench.reporters.site.changes import Change, changes_of
from leakbench.results.account import Account
from leakbench.results.culprits import Culprit, culprits


@dataclass(frozen=True)
class Overview:
    account: Account

    @property
    def case(self) -> Case:
        return self.account.case

    @cached_property
    def state(self) -> str:
        return self.account.state

    @property
    def state_label(self) -> str:
        return wording.STATES[self.account.state]

    @property
    def upgrade(self) -> str | None:
        return self.account.reported.spans[-1].fixed if self.state == "fixed" else None

    @property
    def open_after_upgrade(self) -> list[str]:
        """The later pins that have no answer, or on which machines disagree."""
        cells = self.account.reported.cells
        names = [cell.pin.name for cell in cells]
        later = cells[names.index(self.upgrade) :] if self.upgrade else []
        return [cell.pin.name for cell in later if cell.answer is None or cell.disagreeing]

    @property
    def last_good(self) -> str | None:
        """The version to stay on while there is no fix."""
        return self.account.reported.spans[-1].last_good if self.state == "open" else None

    @property
    def cures(self) -> list[Variant]:
        return [self.case.variants[name] for name in self.account.cures]

    @property
    def culprits(self) -> list[Culprit]:
        return culprits(self.account)

    @cached_property
    def changes(self) -> list[Change]:
        return [change for track in self.account.headlines for change in changes_of(track)]

    @property
    def command(self) -> str:
        """Measures both sides of each change, or else the oldest and newest pins with an answer."""
        track = next((track for track in self.account.headlines if track.answered), None)
        if track is None:
            return f"leakbench run {self.case.name}"
        sides = [c for one in changes_of(track) if one.before for c in (one.before, one.after)]
        ends = [track.answered[0], track.answered[-1]]
        labels = dict.fromkeys(cell.pin.label for cell in sides or ends)
        return " \\\n  ".join(["leakbench run", *labels, f"--variant {track.variant.name}"])

    @property
    def has_figures(self) -> bool:
        return any(cell.current for track in self.account.tracks.values() for cell in track.cells)

    @property
    def pins_run(self) -> list[Pin]:
        return list(dict.fromkeys(result.pin for result in self.account.results))
