"""The interpreter that a version such as 3.12 names on conda-forge today."""

import datetime
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from leakbench.catalog.lock import FORMAT, CondaPackage, Lock, digest
from leakbench.environments.builds.from_lock import PLATFORM, environment
from leakbench.environments.cache import Cache, resolved_names
from leakbench.environments.indexes import conda
from leakbench.environments.indexes.configured import conda_channel
from leakbench.errors import Unanswered
from leakbench.progress import Progress

# Asked once per process and day, so that it does not move in the middle of a command.
_chosen: dict[str, tuple[list[CondaPackage], list[str]]] = {}


@contextmanager
def fetched(version: str, cache: Cache, progress: Progress) -> Iterator[tuple[Path, list[str]]]:
    """Held for the block, with its substitutions. Raises BuildError."""
    key = digest([version, conda_channel(), str(cache.root), datetime.date.today()])
    if key not in _chosen:
        _chosen[key] = _choose(version, cache, progress)
    packages, substitutions = _chosen[key]
    lock = Lock(format=FORMAT, version=version, platform=PLATFORM, conda=packages)
    with environment(lock, cache, progress) as prefix:
        yield prefix / "bin/python", substitutions


def _choose(version: str, cache: Cache, progress: Progress) -> tuple[list[CondaPackage], list[str]]:
    question = ["python", version, conda_channel()]
    kept = resolved_names.recall(question, list[CondaPackage], cache)
    if kept and _python(kept).version == version:
        return kept, []
    try:
        progress.detail(f"resolving Python {version}")
        packages = conda.solve([f"python={version}"], [], cache, progress)
    except Unanswered:
        if not kept:
            raise
        return kept, [
            f"conda-forge did not answer, so Python {version} is {_python(kept).version} as last"
            " time, which may not be the newest"
        ]
    # Its libraries move every week, and all that was built on it would be built again.
    if kept and _python(kept).version == _python(packages).version:
        return kept, []
    resolved_names.keep(question, packages, cache)
    return packages, []


def _python(packages: list[CondaPackage]) -> CondaPackage:
    return next(package for package in packages if package.name == "python")
