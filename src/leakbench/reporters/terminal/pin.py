"""What `pin` prints."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from leakbench.catalog import Case
from leakbench.environments.indexes.resolver_requests import describe
from leakbench.errors import EXIT_NO_ANSWER
from leakbench.progress import Progress
from leakbench.reporters.terminal.console import Activity, err, out
from leakbench.tasks import pin


@contextmanager
def watch(label: str) -> Iterator[Progress]:
    with Activity().shown() as activity, activity.task(label) as progress:
        yield progress


def report(case: Case, outcomes: Iterable[pin.Pinning]) -> int:
    """Print each outcome as it comes, and give the exit code."""
    pinned = failed = False
    for outcome in outcomes:
        match outcome:
            case pin.Pinned():
                pinned = True
                _show_pinned(outcome)
            case pin.NotLocked(label, reason):
                failed = True
                err.print(f"error: no lock written for {label}: {reason}", soft_wrap=True)
            case pin.PassedOver(why):
                _say(why)
    if pinned:
        _say(f"Measure with: leakbench run {case.name} --skip-measured")
    return EXIT_NO_ANSWER if failed else 0


def _show_pinned(pinned: pin.Pinned) -> None:
    lock, versions = pinned.lock, pinned.lock.versions()
    if lock.maven:
        what = f"{len(lock.maven)} jars on JDK {versions['openjdk']}"
    elif any(package.name == "julia" for package in lock.conda):
        what = f"Julia {versions['julia']} and {len(lock.julia)} of its packages"
    elif lock.version == versions.get("python") and not lock.request.as_of:
        what = f"Python {lock.version}" + f", built on {lock.released}" * bool(lock.released)
    else:
        what = describe(lock.request) + " (a yanked release)" * pinned.yanked
    _say(f"{os.path.relpath(pinned.path)}: {what}")
    for source in lock.sources:
        tools = ", ".join(map(" ".join, source.tools.versions().items())) or "nothing else"
        _say(f"  {source.name} is built from its source archive, with {tools}")
    if pinned.like:
        _say(f"  moved from {pinned.like}: {', '.join(map(str, pinned.moved)) or 'nothing else'}")


def _say(text: str) -> None:
    out.print(text, soft_wrap=True)
