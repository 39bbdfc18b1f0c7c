"""From a request, or a release, to a lock."""

import datetime
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from leakbench.catalog import conda_names
from leakbench.catalog.lock import FORMAT, Build, Lock, Request
from leakbench.environments.builds import dependencies, python_info
from leakbench.environments.builds.from_lock import PLATFORM, environment
from leakbench.environments.builds.source.archives import archive_of
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import conda, date_warnings, python_releases, resolver_requests
from leakbench.environments.indexes.date_warnings import Subject
from leakbench.environments.indexes.releases import Release, allows
from leakbench.environments.indexes.solver import Solver
from leakbench.errors import BuildError, LeakbenchError, Unanswered, Unresolvable
from leakbench.progress import SILENT, Progress


def resolve(
    request: Request,
    package: str,
    version: str,
    cache: Cache,
    *,
    like: Lock | None = None,
    to_build: Release | None = None,
    subject: Subject | None = None,
    progress: Progress = SILENT,
) -> Lock:
    """Lock `request` for a pin of `package`, moving as little as possible from `like`.

    `to_build` is the package's release, if it comes from source. The lock says which dependencies
    are later than `subject`. Raises BuildError with the resolver's own explanation.
    """
    if like and like.request.conda == request.conda:
        packages = like.conda
    else:
        packages = conda.solve(request.conda, like.conda if like else [], cache, progress)
    lock = Lock(format=FORMAT, version=version, platform=PLATFORM, conda=packages, request=request)
    if not request.pypi:
        return lock
    prefer = {wheel.name: wheel.version for wheel in like.pypi} if like else {}
    prefer |= {source.name: source.version for source in like.sources} if like else {}
    with environment(lock, cache, progress) as prefix:
        solver = Solver(prefix / "bin/python", cache, progress, prefer=prefer)
        of_conda = python_info.package_versions(solver.python)  # conda's pytorch is torch there
        asked = replace(request, without=[*request.without, *of_conda])
        with dependencies.resolved(asked, solver, to_build) as resolution:
            found, sources = resolution.found, resolution.built
    later = date_warnings.of_dependencies(found, request, subject) if subject else []
    return replace(
        lock,
        pypi=[one.locked() for one in found if one.name not in sources],
        sources=[one.source for one in sources.values()],
        released={one.name: one.uploaded for one in found}.get(canonicalize_name(package)),
        substitutions=[*later, *resolution.substitutions],
    )


def lock_release(
    release: Release,
    cache: Cache,
    *,
    requirements: Sequence[str] = (),
    without: Sequence[str] = (),
    python: str | None = None,
    like: Lock | None = None,
    as_of: datetime.date | None = None,
    build: Build | None = None,
    from_source: bool = False,
    progress: Progress = SILENT,
) -> Lock:
    """Lock `release` as of its date, on a Python that fits. Raises BuildError with the reason.

    `requirements`, `python` ("3.12") and `as_of` are binding. `like` lends its request, its
    Python and every version that still fits. A release without wheels, or any with `from_source`,
    is built from its archive, by `build` over the request's.
    """
    base = like.request if like else Request()
    left_out = list(dict.fromkeys([*base.without, *without]))
    base = replace(base, build=(build or Build()).over(base.build), without=left_out)
    if itself := python_releases.is_interpreter(release.package):
        if python and not f"{release.version}.".startswith(f"{python}."):
            raise LeakbenchError("the package under test is Python itself; leave --python out.")
        python = next(iter(release.pythons))
    from_source = from_source or release.source_only
    failures: list[tuple[Request, BuildError]] = []
    planned = resolver_requests.plan(
        release.package,
        release.version,
        _source_pythons(release, python) if from_source else release.pythons,
        base,
        requirements=requirements,
        python=python,
        as_of=as_of,
        hold=bool(like and like.pypi),
    )
    if itself:
        planned = python_releases.requests_for(release.version, planned)
    subject = Subject(f"{release.package} {release.version}", release.date)
    subject = Subject("--as-of", as_of) if as_of else subject
    interpreters: dict[tuple[str, ...], Lock | None] = {}
    locked = partial(
        resolve, package=release.package, version=release.version, cache=cache, progress=progress
    )
    for request in planned:
        progress.detail(f"resolving {resolver_requests.describe(request)}")
        key = tuple(request.conda)
        try:
            if key not in interpreters:
                interpreters[key] = None  # stays so if conda cannot provide it
                interpreters[key] = locked(Request(conda=request.conda), like=like)
            if not (start := interpreters[key]):
                continue
            if like and like.pypi:
                start = replace(start, pypi=like.pypi, sources=like.sources)
            to_build = release if from_source else None
            lock = locked(request, like=start, to_build=to_build, subject=subject)
        except Unanswered:
            raise
        except BuildError as error:
            failures.append((request, error))
            if not isinstance(error, Unresolvable):  # a failed build is no reason for a later day
                interpreters[key] = None
            continue
        _check_holds(lock, release)
        if failures:
            progress.say(
                f"{resolver_requests.describe(planned[0])} did not resolve; {_gave(lock, planned)}"
            )
        for text in lock.substitutions:
            progress.warn(text)
        return replace(lock, released=release.date or lock.released)
    from_conda = not itself and conda_names.provider(planned[0].conda, release.package)
    hint = f"\nIt was asked of conda-forge; `--with {release.package}` takes its wheel instead."
    tried, reason = min(failures, key=lambda one: isinstance(one[1], Unresolvable))
    raise BuildError(
        f"{release.package} {release.version} cannot be locked"
        f" {resolver_requests.describe(tried)}: {reason}{hint * bool(from_conda)}"
    )


def _source_pythons(release: Release, asked: str | None) -> dict[str, datetime.date | None]:
    allowed = archive_of(release).requires_python
    fitting = [f"3.{m}" for m in resolver_requests.python_minors() if allows(allowed, m)]
    if not fitting or (asked and ".".join(asked.split(".")[:2]) not in fitting):
        wanted = asked or "3.8 or later"
        raise BuildError(f"{release.package} {release.version} is not for Python {wanted}.")
    return dict.fromkeys(fitting, release.date)


def _gave(lock: Lock, planned: Sequence[Request]) -> str:
    loosened = "" if lock.request.pypi == planned[0].pypi else ", without the neighbour's versions"
    return f"locked {resolver_requests.describe(lock.request)}{loosened}"


def _check_holds(lock: Lock, release: Release) -> None:
    """An override, an exclusion or a conda package could have taken the release's place."""
    found = lock.version_of(release.package)
    if not found or not resolver_requests.same_version(found, release.version):
        raise BuildError(
            f"the lock would hold {release.package} {found or 'in no version'}, not"
            f" {release.version}; take {release.package} out of the neighbouring pin's request."
        )
