"""One machine's part of a case's page."""

import datetime
from dataclasses import dataclass

from leakbench.catalog import Pin
from leakbench.reporters.site.cells import shown
from leakbench.reporters.site.changes import Entry, changes_of
from leakbench.reporters.site.figures import Figure, figures_of
from leakbench.results.account import Account, Cell, Track, Trial
from leakbench.results.explanations import Explanation, load_explanation
from leakbench.results.store import Store
from leakbench.trace import Machine


@dataclass(frozen=True)
class Section:
    name: str
    hardware: list[Machine]  # more than one if the machine changed between runs
    first: datetime.datetime
    last: datetime.datetime
    charts: list[tuple[Track, list[Figure], list[Entry]]]
    trials: list[tuple[Trial, str]]
    explanations: list[tuple[Pin, Explanation]]  # newest pin first
    others: list[tuple[Cell, str]]  # controls, and runs that are neither charted nor workarounds


def machine_section(own: Account, store: Store) -> Section:
    name, traces = own.hardware.name, [result.stored.trace for result in own.results]
    explained = ((pin, load_explanation(store, name, pin)) for pin in own.case.pins)
    rest = [track for track in own.tracks.values() if track not in own.headlines]
    workarounds = [track for track in rest if track.variant.role == "workaround"]
    return Section(
        name=name,
        hardware=list(dict.fromkeys(trace.machine for trace in traces)),
        first=min(trace.date for trace in traces),
        last=max(trace.date for trace in traces),
        charts=[(track, figures_of(track), changes_of(track)) for track in own.headlines],
        trials=[row for track in workarounds for row in _trials(own, track)],
        explanations=[(pin, found) for pin, found in explained if found][::-1],
        others=[row for track in rest if track not in workarounds for row in shown(track)],
    )


def _trials(own: Account, track: Track) -> list[tuple[Trial, str]]:
    """Each with its label, and with the pins at which the workaround was not run."""
    tried = {trial.cell.pin: trial for trial in own.trials(track.variant)}
    return [(tried.get(cell.pin, Trial(cell, None)), label) for cell, label in shown(track)]
