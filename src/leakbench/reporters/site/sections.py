"""One machine's part of a case's page."""

import datetime
from dataclasses import dataclass

from leakbench.catalog import Pin
from leakbench.reporters.site.changes import Change, changes_of
from leakbench.reporters.site.figures import Figure, figures_of
from leakbench.reporters.site.tracks import Cell, Track
from leakbench.reporters.site.workarounds import Trial, trials
from leakbench.results.explanations import Explanation, load_explanation
from leakbench.results.store import Store
from leakbench.trace import Machine


@dataclass(frozen=True)
class Section:
    name: str
    hardware: list[Machine]  # more than one if the machine changed between runs
    first: datetime.datetime
    last: datetime.datetime
    tracks: list[Track]
    charts: list[tuple[Track, list[Figure], list[Change]]]
    trials: list[Trial]
    explanations: list[tuple[Pin, Explanation]]  # newest pin first

    @property
    def others(self) -> list[Cell]:
        """Controls, and runs that are neither charted nor workarounds."""
        rest = (t for t in self.tracks if not t.is_headline and t.variant.role != "workaround")
        return [cell for track in rest for cell in track.cells]


def machine_section(tracks: list[Track], store: Store) -> Section:
    machine = tracks[0].machine
    traces = [result.stored.trace for result in machine.results]
    explained = ((pin, load_explanation(store, machine.name, pin)) for pin in machine.case.pins)
    return Section(
        name=machine.name,
        hardware=list(dict.fromkeys(trace.machine for trace in traces)),
        first=min(trace.date for trace in traces),
        last=max(trace.date for trace in traces),
        tracks=tracks,
        charts=[(t, figures_of(t), list(changes_of(t))) for t in tracks if t.is_headline],
        trials=list(trials(tracks)),
        explanations=[(pin, found) for pin, found in explained if found][::-1],
    )
