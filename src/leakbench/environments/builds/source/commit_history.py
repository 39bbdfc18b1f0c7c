"""Which commits a case shows: one line of its branches, through as many run commits as it can."""

from collections.abc import Mapping, Sequence

from leakbench.catalog.commits import FORMAT, Commit, CommitCase, History
from leakbench.environments.builds.source.git import Repository
from leakbench.files import locked


def remember(
    case: CommitCase, commits: Sequence[Commit], repository: Repository, tips: Sequence[str]
) -> None:
    """Note that the case is run at `commits`, and show only what leads to one of `tips`."""
    with locked(case.home):
        old, parents = case.history(), repository.parents(tips) if tips else {}
        run = [*(other for other in old.run if other not in commits), *commits]
        hashes = [one.hash for one in run if one.hash in parents]
        on_line = best_line(parents, hashes) if hashes else []
        line = repository.log(["--no-walk=unsorted"], on_line) if on_line else []
        shown = set(on_line)
        tags = {name: hash for name, hash in repository.tagged().items() if hash in shown}
        if not tips:  # a clone without the branches knows no better
            line, tags = old.line, old.tags
        if run:
            case.save_history(History(FORMAT, run, line, tags))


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
