"""Find cases by name: in ./cases first, then among the bundled ones."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from leakbench.catalog.case import Case, Pin, asv_name, pin_id
from leakbench.catalog.commits import SETTINGS, CommitCase
from leakbench.catalog.lock import digest
from leakbench.errors import LeakbenchError, unknown
from leakbench.files import listed
from leakbench.locations import bundled_root


def load_case(home: Path) -> Case:
    return CommitCase(home) if (home / SETTINGS).is_file() else Case(home)


class Catalog:
    """Reads a case only when asked for it, so that one faulty case does not block the others."""

    def __init__(self, roots: Sequence[Path] | None = None) -> None:
        if roots is None:
            roots = [Path("cases"), bundled_root() / "cases"]
        # Plain strings, as pathlib would make every command pay for the cases that it never reads.
        self._roots: dict[str, Path] = {}
        self._of_commits: dict[str, bool] = {}
        for root in (root.absolute() for root in reversed(roots)):
            for name in (name for name in listed(root) if not name.startswith(".")):
                of_commits = os.path.isfile(f"{root}/{name}/{SETTINGS}")
                if of_commits or os.path.exists(f"{root}/{name}/case.toml"):
                    self._roots[name], self._of_commits[name] = root, of_commits
        # Those of the first root: the user's own, unless that is the checkout of leakbench.
        own = roots[0].absolute()
        self.local_names = {name for name, root in self._roots.items() if root == own}
        self._loaded: dict[str, Case] = {}
        self._first_by_asv_name = {asv_name(name): name for name in reversed(self.names)}

    @classmethod
    def at(cls, folder: Path) -> "Catalog":
        return cls([folder, bundled_root() / "cases"])

    @property
    def names(self) -> list[str]:
        return sorted(self._roots)

    @property
    def commit_names(self) -> list[str]:
        """Those of `names` whose pins are commits, not releases."""
        return [name for name in self.names if self._of_commits[name]]

    def case(self, name: str) -> Case:
        if name not in self._roots:
            raise unknown("case", name, self.names)
        if name not in self._loaded:
            case = self._loaded[name] = load_case(self._roots[name] / name)
            if self._first_by_asv_name[case.asv_name] != name:
                case.asv_name += f"_{digest(name)[:6]}"
        return self._loaded[name]

    def cases(self) -> list[Case]:
        return sorted(map(self.case, self.names), key=lambda case: case.spec.order)

    def pin(self, label: str) -> Pin:
        """The pin of `CASE@PIN`; a bare `CASE` means its newest."""
        return self.select([label])[-1]

    def labels_with_id(self, start: str, names: Iterable[str]) -> list[str]:
        """Of the release pins in these cases whose `Pin.commit` starts so. It opens no file."""
        labels = (
            f"{name}@{file.removesuffix('.toml')}"
            for name in names
            for file in listed(f"{self._roots[name]}/{name}/locks")
            if file.endswith(".toml")
        )
        return [label for label in labels if pin_id(label).startswith(start)]

    def select(self, labels: Iterable[str]) -> list[Pin]:
        """The pins that `CASE` and `CASE@PIN` name, each once; all of them for no label."""
        pins: list[Pin] = []
        for label in labels:
            name, at, pin = label.partition("@")
            case = self.case(name)
            if not case.pins and isinstance(case, CommitCase):
                raise LeakbenchError(f"{name} has no commits yet; run: asv run OLD..NEW")
            if not case.pins:
                raise LeakbenchError(f"{name} has no pins yet; run: leakbench pin {name} VERSION")
            pins += [case.pin(pin)] if at else case.pins
        return list(dict.fromkeys(pins)) or [pin for case in self.cases() for pin in case.pins]
