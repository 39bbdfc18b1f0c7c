"""A package built from a commit of its repository."""

import datetime
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from packaging.utils import parse_wheel_filename

from leakbench.catalog.lock import CommitLock, digest
from leakbench.environments.cache import Cache, DamagedDownload
from leakbench.environments.git import Repository
from leakbench.environments.pypi import run_uv
from leakbench.errors import BuildError
from leakbench.progress import Progress


@contextmanager
def wheel(
    repository: Repository,
    commit: str,
    date: datetime.date | None,
    python: Path,
    cache: Cache,
    progress: Progress,
) -> Iterator[Path]:
    """The commit's wheel for `python`, held for the block. Raises BuildError."""

    def build(folder: Path) -> None:
        progress.say("building from source")
        with tempfile.TemporaryDirectory(prefix="leakbench-") as name:
            tree = Path(name)
            repository.check_out(commit, tree)
            if not any((tree / file).exists() for file in ("pyproject.toml", "setup.py")):
                raise BuildError("the commit has no pyproject.toml or setup.py to build it with.")
            command = ["build", "--wheel", f"--python={python}", f"--out-dir={folder}"]
            try:
                run_uv(command, tree, cache, progress, "building the commit")
            except DamagedDownload:
                raise
            except BuildError as first:
                # Today's setuptools rejects much that the one of the commit's day took.
                try:
                    command.append(f"--exclude-newer={date}T23:59:59Z")
                    run_uv(command, tree, cache, progress, "building the commit")
                except BuildError:
                    raise first from None

    with cache.built(f"wheel-{digest([commit, str(python.resolve())])}", build, progress) as folder:
        yield next(folder.glob("*.whl"))


def install(lock: CommitLock, base: Path, prefix: Path, cache: Cache, progress: Progress) -> None:
    """Make `prefix` a virtual environment that adds the commit to the packages of `base`."""
    python = base / "bin/python"
    repository = Repository(lock.repo, cache, progress)
    with wheel(repository, lock.commit, lock.released, python, cache, progress) as file:
        if (name := parse_wheel_filename(file.name)[0]) != lock.package:
            raise BuildError(f"the commit builds {name}, and the case is about {lock.package}.")
        create = ["venv", "--no-project", "--allow-existing", "--system-site-packages"]
        run_uv([*create, f"--python={python}", "."], prefix, cache, progress, "making its layer")
        add = ["pip", "install", "--python=bin/python", "--no-deps", str(file)]
        run_uv(add, prefix, cache, progress, "installing the commit")
    # A workload finds programs and CUDA's libraries by its prefix.
    for path in [*base.glob("bin/*"), *base.glob("lib/*.so*")]:
        if not (link := prefix / path.relative_to(base)).exists() and not link.is_symlink():
            link.symlink_to(path)
