"""From a request to a lock."""

import importlib.metadata
from pathlib import Path

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from leakbench.catalog.lock import FORMAT, Lock, Request
from leakbench.environments.builds import dependencies
from leakbench.environments.builds.from_lock import PLATFORM, environment
from leakbench.environments.builds.source.archives import FirstBuild
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import conda, date_warnings
from leakbench.environments.indexes.solver import Solver
from leakbench.progress import SILENT, Progress


def resolve(
    request: Request,
    package: str,
    version: str,
    cache: Cache,
    *,
    like: Lock | None = None,
    built: FirstBuild | None = None,
    subject: date_warnings.Subject | None = None,
    progress: Progress = SILENT,
) -> Lock:
    """Lock `request` for a pin of `package`, moving as little as possible from `like`.

    `built` is the package, if it comes from source. The lock says which dependencies are later
    than `subject`.
    Raises BuildError with the resolver's own explanation.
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
        asked = replace(request, without=[*request.without, *_installed(prefix)])
        with dependencies.resolved(asked, solver, built) as resolution:
            found, sources = resolution.found, resolution.built
    later = date_warnings.of_dependencies(found, request, subject) if subject else []
    return replace(
        lock,
        pypi=[one.locked() for one in found if one.name not in sources],
        sources=[one.source for one in sources.values()],
        released={one.name: one.uploaded for one in found}.get(canonicalize_name(package)),
        substitutions=[*later, *resolution.substitutions],
    )


def _installed(prefix: Path) -> list[str]:
    """Python packages that conda brought, by their PyPI names (conda's pytorch is torch)."""
    folders = [str(path) for path in prefix.glob("lib/python*/site-packages")]
    found = importlib.metadata.distributions(path=folders)
    return [canonicalize_name(package.name) for package in found]
