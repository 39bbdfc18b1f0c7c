"""Which commits a case shows: one line of history, through as many run commits as it can."""

from collections.abc import Mapping, Sequence

from leakbench.catalog.commits import FORMAT, Commit, CommitCase, History
from leakbench.environments.git import Repository
from leakbench.files import locked


def remember(case: CommitCase, commit: Commit, repository: Repository) -> None:
    """Note that the case is run at `commit`."""
    with locked(case.home):
        run = [*(other for other in case.history().run if other.hash != commit.hash), commit]
        hashes = [one.hash for one in run]
        line = best_line(repository.parents(hashes), hashes)
        case.save_history(History(FORMAT, run, repository.log(["--no-walk=unsorted"], line)))


def best_line(parents: Mapping[str, Sequence[str]], run: Sequence[str]) -> list[str]:
    """Oldest first, with the commits in between: left out, a gap would look like a boundary.

    `parents` lists each commit after its parents. A tie goes to the first parent, and between
    tips to the one that is last in `run`.
    """
    wanted = set(run)
    count: dict[str, int] = {}
    through: dict[str, str] = {}
    for commit, before in parents.items():
        count[commit] = commit in wanted
        best = max(before, key=lambda parent: count.get(parent, 0), default="")
        if count.get(best):
            through[commit] = best
            count[commit] += count[best]
    line = [max(reversed(run), key=lambda commit: count.get(commit, 0))]
    while line[-1] in through:
        line.append(through[line[-1]])
    return line[::-1]
