"""What else a leak needs, derived from runs of one release that differ in their answer. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.version import Version

from leakbench.catalog.families import PYTHON


@dataclass(frozen=True)
class Condition:
    """The leak shows with `name` at `edge` and beyond, and not at `clean` and beyond."""

    name: str
    edge: Version
    clean: Version

    def __str__(self) -> str:
        name = "Python" if self.name == PYTHON else self.name
        return f"{name} {self.edge} or {'later' if self.edge > self.clean else 'earlier'}"

    def holds(self, version: Version) -> bool | None:
        """None in the gap that was not measured; a patch release goes with its own series."""
        rising = self.edge > self.clean
        if version >= self.edge if rising else version <= self.edge:
            return True
        if version <= self.clean if rising else version >= self.clean:
            return False
        edge, clean, own = (item.release[:2] for item in (self.edge, self.clean, version))
        return None if edge == clean else {edge: True, clean: False}.get(own)


def derive(
    leaking: Sequence[Mapping[str, Version]], clean: Sequence[Mapping[str, Version]]
) -> list[Condition]:
    """Each package whose version alone tells all `leaking` runs from all `clean` ones.

    Packages that only ever moved together all come out: the runs cannot say which matters.
    """
    if not leaking or not clean:
        return []
    conditions = []
    for name in sorted(set(leaking[0]).intersection(*leaking, *clean)):
        bad, good = ([run[name] for run in runs] for runs in (leaking, clean))
        if max(good) < min(bad):
            conditions.append(Condition(name, min(bad), max(good)))
        elif min(good) > max(bad):
            conditions.append(Condition(name, max(bad), min(good)))
    return conditions
