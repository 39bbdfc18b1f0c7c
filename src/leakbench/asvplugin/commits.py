"""Git's own names and ranges, for the cases that a folder runs over one library's commits."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from asv.console import log

from leakbench.catalog import Pin
from leakbench.catalog.commits import Commit, CommitCase, CommitPin, is_url
from leakbench.environments.builds.source.commit_history import remember
from leakbench.environments.builds.source.git import Repository, open_repository
from leakbench.environments.cache import Cache
from leakbench.errors import LeakbenchError
from leakbench.text import printable

# Hashes handed out so far. asv makes several Repo objects in one command, and passes them on.
_seen: dict[str, Commit] = {}


class Upstream:
    def __init__(self, cases: Sequence[CommitCase], branches: Sequence[str]) -> None:
        """Without `branches`, it follows the repository's default one."""
        self.cases, self._configured = cases, branches
        self._ran: list[CommitPin] = []
        for case in cases:
            if case.source != cases[0].source:
                raise LeakbenchError(
                    f"{cases[0].name} and {case.name} have different repositories; give each"
                    " library a folder of its own."
                )

    @cached_property
    def _repository(self) -> Repository:
        return open_repository(self.cases[0].repo, Cache())

    @cached_property
    def branches(self) -> Sequence[str]:
        return self._configured or [self._repository.default_branch()]

    def commit(self, name: str) -> Commit:
        """By a git name, with or without `CASE@` before it; `CASE` alone is HEAD."""
        name = self._plain(name)
        if name not in _seen:
            known = (case.known(name) for case in self.cases)
            pin = next((pin for pin in known if isinstance(pin, CommitPin)), None)
            commit = pin.at if pin else self._repository.commit(name)
            name = commit.hash
            _seen[name] = commit
        return _seen[name]

    def pins(self, name: str, typed: Sequence[str] = ()) -> list[Pin]:
        """One for each case, or for each that is named in `typed`."""
        words = {word for text in typed for word in re.split(r"@|\.\.+|[\s^]", text)}
        cases = [case for case in self.cases if case.name in words] or self.cases
        return [case.pin_at(self.commit(name)) for case in cases]

    def hashes(self, range: str) -> list[str]:
        """Newest first, and by first parents, as asv walks any git repository."""
        try:
            words = shlex.split(range)
        except ValueError as error:
            raise LeakbenchError(f"'{range}' is not a range of commits: {error}.") from error
        commits = self._repository.log(["--first-parent", *map(self._by_hash, words)])
        _seen.update({commit.hash: commit for commit in commits})
        return [commit.hash for commit in commits]

    def remember(self, pin: CommitPin) -> None:
        assert isinstance(pin.case, CommitCase)
        remember(pin.case, [pin.at], self._repository, self._tips)
        self._ran.append(pin)

    def warn_of_side_branches(self) -> None:
        shown = {pin for case in self.cases for pin in case.pins}
        if aside := dict.fromkeys(pin.name for pin in self._ran if pin not in shown):
            log.warning(
                f"Stored, but not on the site, which shows one line of {', '.join(self.branches)}"
                f' ("branches" in asv.conf.json): {", ".join(aside)}'
            )

    def follow_branches(self, pull: bool) -> None:
        """Since the last run, a branch may have been merged, rewritten or tagged."""
        if is_url(self.cases[0].repo) and not pull:
            return
        try:
            with Cache().in_use():
                for case in self.cases if not self._repository.is_shallow() else ():
                    remember(case, [], self._repository, self._tips)
        except LeakbenchError as error:
            log.warning(printable(f"The commits are shown as of the last run: {error}"))

    @cached_property
    def _tips(self) -> list[str]:
        """None unless all are there. A pull request's clone may have no branch at all."""
        try:
            tips = [self.commit(branch).hash for branch in self.branches]
        except LeakbenchError as error:
            log.warning(printable(f"The commits are shown as of the last run: {error}"))
            return []
        for branch in self.branches:
            with suppress(LeakbenchError):  # a checkout's own branch may lag behind
                tips.append(self.commit(f"origin/{branch}").hash)
        return tips

    def _plain(self, text: str) -> str:
        for case in self.cases:
            text = "HEAD" if text == case.name else text.removeprefix(f"{case.name}@")
        return text

    def _by_hash(self, word: str) -> str:
        """So that the ends of a range are found, and missed, as a single name is."""
        if ends := re.fullmatch(r"([^-].*?)(\.\.\.?)(.*)", word):
            return f"{self.commit(ends[1]).hash}{ends[2]}{self.commit(ends[3] or 'HEAD').hash}"
        if word.endswith("^!"):
            return f"{self.commit(word[:-2]).hash}^!"
        return self._plain(word)
