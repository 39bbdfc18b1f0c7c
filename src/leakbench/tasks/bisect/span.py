"""The versions between OLD and NEW: a package's releases, or a repository's commits."""

from dataclasses import dataclass
from itertools import pairwise

from leakbench.catalog.commits import SHORT, Commit
from leakbench.environments.builds.source.git import Repository
from leakbench.environments.indexes.releases import Release, find_release, list_releases
from leakbench.errors import LeakbenchError
from leakbench.tasks.bisect.search import Parents


@dataclass(frozen=True)
class Releases:
    old: str
    new: str
    parents: Parents
    releases: dict[str, Release]
    noun = "release"

    def label(self, version: str) -> str:
        return version

    def subject(self, version: str) -> str | None:
        return None


@dataclass(frozen=True)
class Commits:
    old: str
    new: str
    parents: Parents
    repository: Repository
    noun = "commit"

    def commit(self, version: str) -> Commit:
        return self.repository.commit(version)

    def label(self, version: str) -> str:
        return version[:SHORT]

    def subject(self, version: str) -> str | None:
        return self.commit(version).subject


Span = Releases | Commits


def split_range(text: str) -> tuple[str, str]:
    old, dots, new = text.partition("..")
    if not (old and dots and new) or new.startswith(".") or ".." in new:
        raise LeakbenchError(f"'{text}' is not a range; write OLD..NEW, such as 1.4.0..1.5.0.")
    return old, new


def releases_between(package: str, old: str, new: str) -> Releases:
    """Yanked releases count, as a leak may be why. A pre-release counts only as an end."""
    listed = list_releases(package)
    first, last = (listed.index(find_release(listed, name)) for name in (old, new))
    if first >= last:
        raise LeakbenchError(f"{old} is not older than {new}; write the range as OLD..NEW.")
    between = [release for release in listed[first + 1 : last] if not release.prerelease]
    releases = {release.version: release for release in (listed[first], *between, listed[last])}
    parents = {later: [earlier] for earlier, later in pairwise(releases)}
    return Releases(listed[first].version, listed[last].version, parents, releases)


def commits_between(repository: Repository, old: str, new: str) -> Commits:
    first, last = repository.commit(old).hash, repository.commit(new).hash
    parents = repository.parents([last, f"^{first}"])
    if not parents:
        raise LeakbenchError(f"{old} is not older than {new}; write the range as OLD..NEW.")
    if not any(first in before for before in parents.values()):
        raise LeakbenchError(
            f"{old} is not in the history of {new}. Start from where they part:"
            f" git merge-base {old} {new}"
        )
    return Commits(first, last, parents, repository)
