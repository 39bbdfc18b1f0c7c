"""From a request to a lock."""

import importlib.metadata
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from leakbench.catalog.lock import FORMAT, Lock, Request, Source
from leakbench.environments import conda, pypi
from leakbench.environments.build import PLATFORM, environment
from leakbench.environments.cache import Cache
from leakbench.progress import SILENT, Progress


def resolve(
    request: Request,
    package: str,
    version: str,
    cache: Cache,
    *,
    like: Lock | None = None,
    built: Sequence[tuple[Source, Path]] = (),
    progress: Progress = SILENT,
) -> Lock:
    """Lock `request` for a pin of `package`, moving as little as possible from `like`.

    `built` has the wheels that stand for those of its requirements that come from source.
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
    with environment(lock, cache, progress) as prefix:
        python = prefix / "bin/python"
        wheels = {source.name: wheel for source, wheel in built}
        asked = replace(request, pypi=[_as_built(text, wheels) for text in request.pypi])
        solved = pypi.solve(asked, python, _installed(prefix), prefer, cache, progress)
    dates = {wheel.name: date for wheel, date in solved}
    return replace(
        lock,
        pypi=[wheel for wheel, _ in solved],
        sources=[source for source, _ in built],
        released=dates.get(canonicalize_name(package)),
    )


def _as_built(text: str, wheels: Mapping[str, Path]) -> str:
    if not wheels:
        return text
    asked = Requirement(text)
    wheel = wheels.get(canonicalize_name(asked.name))
    return f"{asked.name}[{','.join(asked.extras)}] @ {wheel.as_uri()}" if wheel else text


def _installed(prefix: Path) -> dict[str, str]:
    """Python packages that conda brought, by their PyPI names (conda's pytorch is torch)."""
    folders = [str(path) for path in prefix.glob("lib/python*/site-packages")]
    found = importlib.metadata.distributions(path=folders)
    return {canonicalize_name(package.name): package.version for package in found}
