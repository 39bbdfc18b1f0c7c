"""The front page's rows: which case goes where, and its versions as a few stretches."""

from dataclasses import dataclass
from itertools import groupby

from packaging.utils import canonicalize_name

from leakbench import wording
from leakbench.reporters.site import cells
from leakbench.reporters.site.overview import Overview
from leakbench.results.account import Cell, Track
from leakbench.results.pin_packages import varied_versions


@dataclass(frozen=True)
class Group:
    library: str
    cases: list[Overview]


@dataclass(frozen=True)
class Stretch:
    """Neighbouring pins with one answer."""

    cells: list[Cell]

    @property
    def versions(self) -> str:
        first, last = self.cells[0].pin, self.cells[-1].pin
        if varied_versions(first):  # `beside` tells such pins apart
            return _from_to(first.lock.version, last.lock.version)
        return _from_to(first.name, last.name)

    @property
    def beside(self) -> str:
        first, last = varied_versions(self.cells[0].pin), varied_versions(self.cells[-1].pin)
        spans = {name: _from_to(old, last.get(name, old)) for name, old in first.items()}
        return "".join(wording.packages(spans)[:1])

    @property
    def detail(self) -> str:
        """The newest figure that reproduces, or why there is no answer."""
        if self.cells[0].answer is None:
            return ", ".join(dict.fromkeys(map(cells.detail, self.cells)))
        if self.cells[0].remains:
            return f"in part: {cells.rate(self.cells[-1])}"
        return cells.rate(self.cells[-1]) if self.cells[0].answer else ""


def stretches(track: Track) -> list[Stretch]:
    groups = groupby(track.cells, lambda cell: (cell.answer, cell.remains))
    return [Stretch(list(group)) for _, group in groups]


def featured(cases: list[Overview]) -> list[Group]:
    return [Group(one.case.library, [one]) for one in cases if one.case.spec.featured]


def by_library(cases: list[Overview]) -> list[Group]:
    """The cases that are not featured."""
    rest = sorted((one for one in cases if not one.case.spec.featured), key=library_key)
    groups = (list(group) for _, group in groupby(rest, library_key))
    return [Group(group[0].case.library, group) for group in groups]


def still_open(cases: list[Overview]) -> list[Overview]:
    """Leaks before the other kinds of problem."""
    found = (one for one in cases if one.state == "open")
    return sorted(found, key=lambda one: one.case.spec.problem.kind != "leak")


def index(cases: list[Overview]) -> dict[str, tuple[str, ...]]:
    """What the filters go by: each case's state, its library, and that library's other names."""
    return {
        one.case.name: (
            one.state,
            *dict.fromkeys([one.case.library, one.case.spec.package, *one.case.spec.aliases]),
        )
        for one in cases
    }


def library_key(overview: Overview) -> str:
    """One for all spellings of a name."""
    return canonicalize_name(overview.case.library.replace(" ", "-"))


def _from_to(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"
