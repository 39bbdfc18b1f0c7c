"""Finds a release at which the report's code keeps growing."""

import re
from collections.abc import Sequence
from dataclasses import replace

from leakbench.environments.indexes.releases import Release, find_release
from leakbench.errors import BuildError
from leakbench.inputs import decode
from leakbench.progress import Progress
from leakbench.tasks.check.imports import missing_module, package_of
from leakbench.tasks.triage.request import Request, TriedRelease
from leakbench.tasks.triage.search import outward
from leakbench.tasks.versions.attempt import unbuildable
from leakbench.tasks.versions.service import Versions


def confirm(
    request: Request, releases: Sequence[Release], versions: Versions, progress: Progress
) -> tuple[list[TriedRelease], Request]:
    """The looks end at the first that grows. The request gains the packages that were missing."""
    looks: list[TriedRelease] = []
    for release in _candidates(request, releases):
        with progress.task(f"{release.package} {release.version}") as own:
            found = _look_at(release, request, versions, own)
            while needed := _needed(found, request):
                own.say(f"adding {needed}, which the script imports")
                request = replace(request, requirements=[*request.requirements, needed])
                found = _look_at(release, request, versions, own)
            own.say(found.outcome.verdict or f"{found.run.status}: {found.run.reason}")
        looks.append(found)
        if found.outcome.grows or found.outcome.of_another_version:
            break
    return looks, request


def _look_at(
    release: Release, request: Request, versions: Versions, progress: Progress
) -> TriedRelease:
    wanted = {"python": request.python, "as_of": request.as_of, "without": request.without}
    try:
        lock = versions.lock(
            release, progress, requirements=request.requirements, build=request.build, **wanted
        )
        found = versions.file_at(request.workload, request.package, lock, progress)
    except BuildError as error:
        found = unbuildable(error)
    return TriedRelease(**vars(found), release=release)


def _needed(look: TriedRelease, request: Request) -> str | None:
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
