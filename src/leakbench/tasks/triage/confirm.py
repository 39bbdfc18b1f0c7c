"""Finds a release at which the report's code keeps growing."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from leakbench.catalog.lock import Lock, digest
from leakbench.environments.build import environment
from leakbench.environments.releases import Release, find_release
from leakbench.errors import BuildError
from leakbench.inputs import decode
from leakbench.measuring.workload import Workload
from leakbench.progress import Progress
from leakbench.results.outcome import outcome_of
from leakbench.tasks.bisect.isolation import isolated, requiring_its_import
from leakbench.tasks.bisect.journal import Attempt, Journal
from leakbench.tasks.case_workload import case_workload
from leakbench.tasks.check.imports import missing_module, package_of
from leakbench.tasks.check.leaks import check_run
from leakbench.tasks.triage.request import Look, Request
from leakbench.tasks.triage.search import outward
from leakbench.trace import Run


def confirm(
    request: Request, releases: Sequence[Release], journal: Journal, progress: Progress
) -> tuple[list[Look], Request]:
    """The looks end at the first that grows. The request gains the packages that were missing."""
    looks: list[Look] = []
    for release in _candidates(request, releases):
        with progress.task(f"{release.package} {release.version}") as own:
            found = _look_at(release, request, journal, own)
            while needed := _needed(found, request):
                own.say(f"adding {needed}, which the script imports")
                request = replace(request, requirements=[*request.requirements, needed])
                found = _look_at(release, request, journal, own)
            own.say(found.outcome.verdict or f"{found.run.status}: {found.run.reason}")
        looks.append(found)
        if found.outcome.grows or found.outcome.of_another_version:
            break
    return looks, request


def check_at(
    lock: Lock, workload: Workload, request: Request, journal: Journal, progress: Progress
) -> Run:
    """Raises BuildError."""

    def run() -> Attempt:
        cache = journal.cache
        with environment(lock, cache, progress) as prefix:
            python = prefix / "bin/python"
            with isolated(python, workload, request.package, None) as alone:
                limits = request.budget, request.max_memory
                return Attempt(
                    requiring_its_import(check_run(python, alone, *limits, cache, progress))
                )

    own = case_workload(workload, request.package)
    files = {str(path): digest(data) for path, data in own.files.items()}
    script = [own.script, workload.script and workload.script.args]
    where = [str(workload.file.absolute()), os.getcwd()]
    key = ["triage", where, files, script, lock.digest(), request.budget, request.max_memory]
    return journal.attempt(key, run, workload).run


def _look_at(release: Release, request: Request, journal: Journal, progress: Progress) -> Look:
    lock = None
    try:
        wanted = request.python, request.requirements, request.build, request.as_of
        lock = journal.lock(release, None, progress, *wanted, without=request.without)
        run = check_at(lock, request.workload, request, journal, progress)
    except BuildError as error:
        run = Run(status="unbuildable", reason=str(error))
    return Look(release, lock, run, outcome_of(run))


def _needed(look: Look, request: Request) -> str | None:
    module = missing_module(look.run.reason)
    package = package_of(module) if module else None
    return None if package in (*request.requirements, request.package) else package


def _candidates(request: Request, releases: Sequence[Release]) -> list[Release]:
    """The one that was given; else one that the report names, the newest, and ever older ones."""
    if request.version:
        return [find_release(releases, request.version)]
    usable = [release for release in releases if release.lockable and not release.prerelease]
    text = decode(request.workload.file.read_bytes(), errors="replace")
    name = re.sub(r"[-_.]+", "[-_.]+", request.package)
    named = re.findall(rf"(?i)\b{name}\W{{1,6}}(?:version\W{{0,6}})?v?(\d+(?:\.\d+)+)", text)
    last = len(usable) - 1
    older = (
        [usable[index] for index in [last, *outward(last, 0)]] if usable else list(releases[-1:])
    )
    return list(dict.fromkeys([*(one for one in usable if one.version in named[:1]), *older]))
