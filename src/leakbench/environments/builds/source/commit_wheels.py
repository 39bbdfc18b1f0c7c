"""A package built from a commit of its repository."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from packaging.utils import parse_wheel_filename

from leakbench.catalog.commits import Commit
from leakbench.catalog.lock import Build
from leakbench.environments.builds.source import wheel_build
from leakbench.environments.builds.source.git import Repository
from leakbench.environments.builds.source.wheel_build import Built, Sources
from leakbench.environments.cache import Cache
from leakbench.errors import BuildError
from leakbench.progress import Progress


@contextmanager
def built(
    repository: Repository,
    commit: Commit,
    settings: Build,
    python: Path,
    cache: Cache,
    progress: Progress,
    package: str | None = None,
    beside: Mapping[str, str] | None = None,
) -> Iterator[Built]:
    """The commit's wheel for `python`, held for the block. Raises BuildError.

    `beside` has the versions of the packages that it will run with, where they are known.
    """

    def check_out(folder: Path) -> Path:
        repository.check_out(commit.hash, folder)
        return folder

    # An extension does not load on a NumPy 1 that is older than the one that it was built with.
    prefer = {name: version for name, version in (beside or {}).items() if name == "numpy"}
    identity = f"{commit.hash} {repository.nearest_tag(commit.hash)}"
    sources = Sources(identity, check_out, package, settings, commit.date, prefer)
    with wheel_build.of_its_day(sources, python, cache, progress) as made:
        if package not in (None, name := parse_wheel_filename(made.wheel.name)[0]):
            raise BuildError(f"the commit builds {name}, and the case is about {package}.")
        for text in made.substitutions:
            progress.warn(text)
        yield made
