"""Pins, presented to asv as the commits of a repository."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from asv.repo import Repo

from leakbench.catalog import Catalog, Pin
from leakbench.errors import LeakbenchError
from leakbench.results.asv_export import pin_date

# Ids handed out so far. asv makes several Repo objects in one command, and passes ids between them.
_seen: dict[str, str] = {}


class PinRepo(Repo):
    """One history, a case's pins side by side in it. A case's name is also a branch."""

    dvcs = "leakbench"
    _default_branch = "pins"

    def __init__(self, url: str | Catalog, mirror_path: str = "") -> None:
        """`url` is the folder of cases that `ALL` covers. A bundled case runs when it is named."""
        if isinstance(url, Catalog):
            self.catalog = self._own = url
        else:
            self.catalog = Catalog.at(Path(url))
            self._own = Catalog([Path(url)]) if Catalog([Path(url)]).names else self.catalog

    @classmethod
    def url_match(cls, url: str) -> bool:
        return False

    @cached_property
    def _pins(self) -> dict[str, Pin]:
        pins = self.catalog.select(self.heads())
        _seen.update({pin.commit: pin.label for pin in pins})
        return {pin.commit: pin for pin in pins}

    def pin(self, name: str) -> Pin:
        """By `CASE@PIN`, by `CASE` (its newest), or by the id that asv prints."""
        if name in _seen:
            return self.catalog.pin(_seen[name])
        if re.fullmatch("[0-9a-f]{6,40}", name) and name not in self.catalog.names:
            matches = [pin for commit, pin in self._pins.items() if commit.startswith(name)]
            if len(matches) == 1:
                return matches[0]
        if name.endswith("^"):
            return self._parent(self.pin(name[:-1]))
        pin = self.catalog.pin(name)
        _seen.update({other.commit: other.label for other in pin.case.pins})
        return pin

    def heads(self) -> list[str]:
        cases = sorted(map(self.catalog.case, self._own.names), key=lambda case: case.spec.order)
        return [case.name for case in cases if case.pins]

    def pull(self) -> None:
        """Nothing to fetch."""

    def get_hash_from_name(self, name: str | None) -> str:
        return self.pin(name or self.heads()[0]).commit

    def get_hash_from_parent(self, name: str) -> str:
        return self._parent(self.pin(name)).commit

    def get_name_from_hash(self, commit: str) -> str | None:
        return self.pin(commit).label

    def get_date(self, hash: str) -> int:
        return pin_date(self.pin(hash))

    get_date_from_name = get_date

    def get_range_spec(self, commit_a: str, commit_b: str) -> str:
        return f"{commit_a}..{commit_b}"

    def get_hashes_from_range(self, range: str) -> list[str]:
        """Newest first, as in git: `A..B` leaves A out, `B^!` is B alone, `B` all up to B."""
        if range.endswith("^!"):
            return [self.pin(range[:-2]).commit]
        start, dots, end = range.rpartition("..")
        old = self.pin(start) if dots and start else None
        new = self.pin(end) if end or not old else old.case.pins[-1]
        pins = new.case.pins
        if old and old.case is not new.case:
            raise LeakbenchError(f"{old.label} and {new.label} are pins of different cases.")
        chosen = pins[pins.index(old) + 1 if old else 0 : pins.index(new) + 1]
        return [pin.commit for pin in reversed(chosen)]

    def get_branch_commits(self, branch: str | None) -> list[str]:
        return self.get_hashes_from_range(branch) if branch else list(reversed(self._pins))

    def get_revisions(self, commits: Iterable[str]) -> dict[str, int]:
        wanted = set(commits)
        return {commit: index for index, commit in enumerate(self._pins) if commit in wanted}

    def get_tags(self) -> dict[str, str]:
        """The labels of the x axis: the version alone, unless another case has it too."""
        tags: dict[str, str] = {}
        for commit, pin in self._pins.items():
            tags[pin.label if pin.name in tags else pin.name] = commit
        return tags

    def _parent(self, pin: Pin) -> Pin:
        index = pin.case.pins.index(pin)
        if index == 0:
            raise LeakbenchError(f"{pin.label} is the oldest pin; it has none before it.")
        return pin.case.pins[index - 1]
