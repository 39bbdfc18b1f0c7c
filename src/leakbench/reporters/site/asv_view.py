"""asv's graph view: asv-tachyon, on a page per case that carries that case's part of asv's data.

One view of everything would put all cases' versions on one axis, and ask for a graph of each case
from each machine, whether measured there or not.
"""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from asv.graph import Graph

from leakbench.catalog import Variant
from leakbench.reporters.site import phrases
from leakbench.results import asv_export
from leakbench.results.account import Account

_FOLDER = "static/asv-tachyon"
# Past this the viewer draws no dots, so gaps are bridged: a pin between two would not show.
_MOST_DOTS = 47


@dataclass(frozen=True)
class Viewer:
    script: str
    style: str


class Series(NamedTuple):
    machine: str
    variant: str
    benchmark: str
    points: list[tuple[int, list[float | None]]]


@dataclass(frozen=True)
class CaseData:
    index: dict[str, Any]  # as in asv's index.json
    graphs: list[Series]
    subjects: dict[str, str]
    start: dict[str, str]  # the view to open with


def install(site: Path) -> Viewer:
    target = site / _FOLDER
    target.mkdir()
    for file in metadata.files("asv-tachyon") or []:
        if file.parent.name == "assets" or file.name == "LICENSE":
            shutil.copyfile(str(file.locate()), target / file.name)
    (script,), (style,) = target.glob("*.js"), target.glob("*.css")
    return Viewer(f"{_FOLDER}/{script.name}", f"{_FOLDER}/{style.name}")


class AsvData:
    """What stock asv published into `site`."""

    def __init__(self, site: Path) -> None:
        self._site = site
        self._index = json.loads((site / "index.json").read_bytes())
        self._revisions = {id: number for number, id in self._index["revision_to_hash"].items()}
        self._params = {params["machine"]: params for params in self._index["graph_param_list"]}

    def of(self, account: Account) -> CaseData:
        case = account.case
        named = (*account.reported.machines, *(own.hardware.name for own in account.machines))
        machines = list(dict.fromkeys(named))
        benchmarks = asv_export.benchmarks_of(case)
        graphs = [g for machine in machines for b in benchmarks for g in self._graphs(machine, b)]
        pairs = dict.fromkeys((graph.machine, graph.variant) for graph in graphs)
        pins = {self._revisions[pin.commit]: pin for pin in case.pins}
        index = self._index | {
            "project": case.name,
            "project_url": "index.html",
            "show_commit_url": "",
            # The axis is labelled with what asv takes for hashes.
            "revision_to_hash": {revision: pin.name for revision, pin in pins.items()},
            "hash_length": max(len(pin.name) for pin in case.pins),
            "revision_to_date": {r: self._index["revision_to_date"][r] for r in pins},
            "tags": {},
            "params": {"machine": machines, "variant": list(dict.fromkeys(v for _, v in pairs))},
            "graph_param_list": [{"machine": m, "variant": v} for m, v in pairs],
            "machines": {machine: self._index["machines"][machine] for machine in machines},
            "benchmarks": {one.name: self._entry(one) for one in benchmarks},
        }
        first = next(one.name for one in benchmarks if one.figure == case.spec.problem.metric)
        start = {"view": "explore", "bench": first}
        if filled := next((graph for graph in graphs if graph.benchmark == first), None):
            start |= {"machine": filled.machine, "f-variant": filled.variant}
        subjects = {revision: pin.subject or "" for revision, pin in pins.items()}
        return CaseData(index, graphs, subjects, start)

    def _entry(self, benchmark: asv_export.Benchmark) -> dict[str, Any]:
        entry: dict[str, Any] = self._index["benchmarks"][benchmark.name]
        # The viewer takes a tracked figure for a score, in which more is better. And only for a
        # benchmark with a parameter does it leave a gap where a value is missing.
        return entry | {
            "less_is_better": True,
            "param_names": ["figure"],
            "params": [[benchmark.title]],
        }

    def _graphs(self, machine: str, benchmark: asv_export.Benchmark) -> Iterator[Series]:
        """One per variant with data. Left as asv's parameter, variants would be averaged."""
        path = self._site / f"{Graph.get_file_path(self._params[machine], benchmark.name)}.json"
        rows = json.loads(path.read_bytes()) if path.exists() else []
        for column, variant in enumerate(benchmark.variants):
            known = {
                revision: row[column]
                for revision, row in rows
                if isinstance(row, list) and row[column] is not None
            }
            if known:
                span = range(min(known), max(known) + 1)
                points = [(r, [known.get(r)]) for r in (span if len(span) <= _MOST_DOTS else known)]
                yield Series(machine, _label(variant), benchmark.name, points)


def _label(variant: Variant) -> str:
    marks = phrases.marks(variant) + [variant.role] * (variant.role != "reported")
    marks = [mark for mark in marks if mark.lower() != variant.name]
    return f"{variant.name} ({', '.join(marks)})" if marks else variant.name
