"""A case at a glance: its state, its tracks by machine, its changes and what to do."""

from dataclasses import dataclass
from functools import cached_property

from leakbench.catalog import Case, Pin, Variant
from leakbench.reporters.site.changes import Change, changes_of
from leakbench.reporters.site.tracks import Track, damaged_keys, tracks_of
from leakbench.reporters.site.workarounds import trials
from leakbench.results.account import CaseReport, MachineReport
from leakbench.results.store import Store

STATES = {
    "open": "No fix seen",
    "fixed": "Fixed",
    "absent": "Not reproduced",
    "bounded": "Bounded cache",
    "model": "Model only",
    "gpu": "GPU only",
    "unmeasured": "Not measured",
}


@dataclass(frozen=True)
class Overview:
    report: CaseReport
    machines: list[list[Track]]  # the machine that speaks for the case comes first

    @property
    def case(self) -> Case:
        return self.report.case

    @cached_property
    def headlines(self) -> list[Track]:
        """The report's own track, then its models and GPU runs."""
        nowhere = MachineReport(self.case, "", [])
        tracks = self.machines[0] if self.machines else tracks_of(nowhere, set())
        return [track for track in tracks if track.is_headline]

    @property
    def state(self) -> str:
        """Of the library, so a model can make it neither fixed nor open."""
        if not any(track.answered for track in self.headlines):
            return "unmeasured"
        own, *stand_ins = self.headlines
        if not own.answered:
            return "model" if all(track.variant.model for track in stand_ins) else "gpu"
        if own.spans:
            return "fixed" if own.spans[-1].fixed else "open"
        return "bounded" if self.case.spec.problem.kind == "bounded-cache" else "absent"

    @property
    def state_label(self) -> str:
        return STATES[self.state]

    @property
    def upgrade(self) -> str | None:
        return self.headlines[0].spans[-1].fixed if self.state == "fixed" else None

    @property
    def last_good(self) -> str | None:
        """The version to stay on while there is no fix."""
        return self.headlines[0].spans[-1].last_good if self.state == "open" else None

    @cached_property
    def cures(self) -> list[Variant]:
        """Workarounds that worked on the library itself, and failed at no pin."""
        found = [trial for tracks in self.machines[:1] for trial in trials(tracks)]
        works, fails = (
            {trial.cell.variant.name for trial in found if trial.outcome == outcome}
            for outcome in ("works", "fails")
        )
        variants = self.case.variants.values()
        return [v for v in variants if v.name in works - fails and not v.model]

    @cached_property
    def changes(self) -> list[Change]:
        return [change for track in self.headlines for change in changes_of(track)]

    @property
    def command(self) -> str:
        """Measures both sides of each change, or else the oldest and newest pins with an answer."""
        track = next((track for track in self.headlines if track.answered), None)
        if track is None:
            return f"leakbench run {self.case.name}"
        sides = [c for one in changes_of(track) if one.before for c in (one.before, one.after)]
        ends = [track.answered[0], track.answered[-1]]
        labels = dict.fromkeys(cell.pin.label for cell in sides or ends)
        return " \\\n  ".join(["leakbench run", *labels, f"--variant {track.variant.name}"])

    @property
    def has_figures(self) -> bool:
        return any(cell.current for tracks in self.machines for t in tracks for cell in t.cells)

    @property
    def pins_run(self) -> list[Pin]:
        run = {result.pin for machine in self.report.machines for result in machine.results}
        return [pin for pin in self.case.pins if pin in run]

    @property
    def stale(self) -> int:
        return sum(r.measurement.stale for m in self.report.machines for r in m.results)


def overviews(reports: list[CaseReport], store: Store) -> list[Overview]:
    damaged = damaged_keys(store)
    found = []
    for report in reports:
        primary = report.primary
        machines = sorted(report.machines, key=lambda machine: machine is not primary)
        found.append(Overview(report, [tracks_of(machine, damaged) for machine in machines]))
    return found
