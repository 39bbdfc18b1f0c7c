"""Git's own names and ranges, for the case that a folder runs over a library's commits."""

import re
import shlex
from functools import cached_property

from leakbench.catalog import Pin
from leakbench.catalog.commits import Commit, CommitCase, CommitPin
from leakbench.environments.cache import Cache
from leakbench.environments.commit_history import remember
from leakbench.environments.git import Repository, open_repository
from leakbench.errors import LeakbenchError

# Hashes handed out so far. asv makes several Repo objects in one command, and passes them on.
_seen: dict[str, Commit] = {}


class Upstream:
    def __init__(self, case: CommitCase) -> None:
        self.case = case

    @cached_property
    def _repository(self) -> Repository:
        return open_repository(self.case.repo, Cache())

    def pin(self, name: str) -> Pin:
        """By a git name, with or without `CASE@` before it; `CASE` alone is HEAD."""
        name = "HEAD" if name == self.case.name else self._plain(name)
        if name in _seen:
            return self.case.pin_at(_seen[name])
        if known := self.case.known(name):
            return known
        commit = self._repository.commit(name)
        _seen[commit.hash] = commit
        return self.case.pin_at(commit)

    def hashes(self, range: str) -> list[str]:
        """Newest first, and by first parents, as asv walks any git repository."""
        try:
            words = shlex.split(self._plain(range))
        except ValueError as error:
            raise LeakbenchError(f"'{range}' is not a range of commits: {error}.") from error
        commits = self._repository.log(["--first-parent", *map(self._by_hash, words)])
        _seen.update({commit.hash: commit for commit in commits})
        return [commit.hash for commit in commits]

    def remember(self, pin: CommitPin) -> None:
        remember(self.case, pin.at, self._repository)

    def _plain(self, text: str) -> str:
        return text.replace(f"{self.case.name}@", "")

    def _by_hash(self, word: str) -> str:
        """So that the ends of a range are found, and missed, as a single name is."""
        if ends := re.fullmatch(r"([^-].*?)(\.\.\.?)(.*)", word):
            return f"{self.pin(ends[1]).commit}{ends[2]}{self.pin(ends[3] or 'HEAD').commit}"
        if word.endswith("^!"):
            return f"{self.pin(word[:-2]).commit}^!"
        return "HEAD" if word == self.case.name else word
