"""What triage is asked, and what it answers."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field

from leakbench.catalog.lock import Build
from leakbench.environments.indexes.releases import Release
from leakbench.measuring.workload import Limits, Workload
from leakbench.results.account import Account
from leakbench.results.explanations import Explanation
from leakbench.tasks.bisect.bisection import Bisection
from leakbench.tasks.case_workload import CaseWorkload
from leakbench.tasks.versions.attempt import Attempt


@dataclass(frozen=True, kw_only=True)
class Request:
    workload: Workload
    package: str
    version: str | None
    name: str
    report: str
    repo: str | None
    python: str | None
    requirements: Sequence[str]
    without: Sequence[str] = ()
    as_of: datetime.date | None
    build: Build
    limits: Limits


@dataclass(frozen=True, kw_only=True)
class TriedRelease(Attempt):
    """One release, run as `check` would run it or as the case."""

    release: Release
    name: str = ""  # of its pin, where one release is run with two sets of packages
    crossed: bool = False  # it leaks with the packages of its clean neighbour, too

    @property
    def reproduced(self) -> bool | None:
        return self.answer.present if self.answer else None

    @property
    def label(self) -> str:
        return self.name or self.release.version


@dataclass
class Triage:
    package: str
    looks: list[TriedRelease]  # as `check` would run them, until one grew
    copied: CaseWorkload | None = None  # what a case takes of the user's files
    account: Account | None = None  # of the case, if there is one
    measured: list[TriedRelease] = field(default_factory=list)  # oldest first
    explanation: Explanation | None = None
    bisections: list[Bisection] = field(default_factory=list)  # of commits
    doubts: list[str] = field(default_factory=list)  # what could not be established, in sentences
