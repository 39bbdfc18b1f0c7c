"""What `pin` does with several releases, and what it prints."""

import os
from collections.abc import Sequence

from leakbench import host
from leakbench.environments.cache import Cache
from leakbench.environments.releases import Release, find_release
from leakbench.environments.resolver_requests import describe
from leakbench.errors import EXIT_NO_ANSWER, BuildError, LeakbenchError
from leakbench.reporters.terminal.console import Activity, err, out
from leakbench.tasks.pin import Pinner


def pin_versions(pinner: Pinner, versions: Sequence[str]) -> int:
    if not pinner.from_index:
        raise LeakbenchError(_not_python(pinner))
    releases = pinner.releases()
    wanted = []
    for release in dict.fromkeys([find_release(releases, version) for version in versions]):
        if name := pinner.existing(release):
            _say(f"{release.version} is pinned already, as {pinner.case.name}@{name}.")
        else:
            wanted.append(release)
    return _pin_each(pinner, wanted)


def pin_unpinned(pinner: Pinner, *, only_newer: bool) -> int:
    if not pinner.from_index:
        _say(f"Nothing pinned: {_not_python(pinner)}")
        return 0
    found = pinner.unpinned(pinner.releases(), only_newer=only_newer)
    if wheelless := [release.version for release in found if not release.pythons]:
        _say(f"Left out, as they have no wheel that a pin can use: {', '.join(wheelless)}.")
    wanted = [release for release in found if release.pythons and not pinner.existing(release)]
    if not wanted:
        which = "newer than its newest pin" if only_newer else "that has no pin"
        _say(f"{pinner.case.name}: no release of {pinner.case.spec.package} to add {which}.")
    return _pin_each(pinner, wanted)


def _pin_each(pinner: Pinner, releases: Sequence[Release]) -> int:
    """One that fails does not stop the others."""
    if not releases:
        return 0
    host.require_supported()
    cache, failed = Cache(), 0
    for release in releases:
        label = f"{pinner.case.name}@{pinner.options.name or release.version}"
        try:
            with Activity().shown() as activity, activity.task(label) as progress:
                pinned = pinner.pin(release, cache, progress)
        except BuildError as error:
            err.print(f"error: no lock written for {label}: {error}", soft_wrap=True)
            failed += 1
            continue
        yanked = " (a yanked release)" if release.yanked else ""
        _say(f"{os.path.relpath(pinned.path)}: {describe(pinned.lock.request)}{yanked}")
        if pinner.options.like:
            _say(f"  moved from {pinner.options.like}: {', '.join(pinned.moved) or 'nothing else'}")
    if failed < len(releases):
        _say(f"Measure with: leakbench run {pinner.case.name} --skip-measured")
    return EXIT_NO_ANSWER if failed else 0


def _not_python(pinner: Pinner) -> str:
    return (
        f"{pinner.case.name} does not test a package from the Python package index, and pin locks"
        f" only those. Its locks are in {pinner.case.folder / 'locks'} (docs/cases.md)."
    )


def _say(text: str) -> None:
    out.print(text, soft_wrap=True)
