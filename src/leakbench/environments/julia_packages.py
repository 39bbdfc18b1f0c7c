"""Julia packages, through the pin's own Pkg, into a depot of their own."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from leakbench.catalog.lock import Lock, digest
from leakbench.environments.build import environment
from leakbench.environments.cache import Cache
from leakbench.errors import BuildError, Unreachable
from leakbench.processes.supervised import run_tool
from leakbench.progress import Progress

_SCRIPT = Path(__file__).with_suffix(".jl")
_ANSWER_SECONDS = 10
# Settings that say where packages come from. Any other could change what gets installed.
_PASSED = ("JULIA_PKG_SERVER", "JULIA_SSL_")


@contextmanager
def julia_environment(
    lock: Lock, cache: Cache, progress: Progress
) -> Iterator[tuple[Path, dict[str, str]]]:
    """The prefix, and the variables under which its Julia sees the lock's packages and no other."""
    key = f"julia-{digest([lock.conda, lock.pypi, lock.julia])}"
    if lock.julia and _offline() and not cache.is_built(key):
        raise _unreachable(lock, "JULIA_PKG_OFFLINE is set.")
    with environment(lock, cache, progress) as prefix:
        if not (prefix / "bin/julia").exists():
            raise BuildError("the lock has no Julia; add the conda package julia.")
        # conda-forge's Julia does not find its own libcurl without it.
        variables = {"LD_LIBRARY_PATH": str(prefix / "lib"), "JULIA_LOAD_PATH": "@stdlib"}
        if not lock.julia:
            yield prefix, variables
            return

        def within(folder: Path) -> dict[str, str]:
            return variables | {
                "JULIA_PROJECT": str(folder / "project"),
                "JULIA_LOAD_PATH": "@:@stdlib",
                "JULIA_DEPOT_PATH": f"{folder / 'depot'}:{prefix / 'share/julia'}",
                # PythonCall would otherwise install a Python of its own.
                "JULIA_CONDAPKG_BACKEND": "Null",
                "JULIA_PYTHONCALL_EXE": str(prefix / "bin/python"),
            }

        def build(folder: Path) -> None:
            _install(lock, prefix / "bin/julia", within(folder), folder, progress)

        with cache.built(key, build, progress) as folder:
            yield prefix, within(folder) | {"JULIA_PKG_OFFLINE": "true"}


def _install(
    lock: Lock, julia: Path, variables: dict[str, str], folder: Path, progress: Progress
) -> None:
    env = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_PASSED) or not name.startswith(("JULIA", "PYTHON"))
    }
    if bundle := ssl.get_default_verify_paths().cafile:
        env.setdefault("JULIA_SSL_CA_ROOTS_PATH", bundle)
    env |= variables
    (folder / "project").mkdir()
    script: list[str | Path] = [julia, "--startup-file=no", "--color=no", _SCRIPT]
    try:
        # Pkg alone would wait minutes, and then try to clone the registry with git.
        ask = [*script, "reach", str(_ANSWER_SECONDS)]
        run_tool(ask, env, folder, what="the request", timeout=2 * _ANSWER_SECONDS)
    except BuildError as error:
        raise _unreachable(lock, str(error)) from error
    progress.say(f"building: {len(lock.julia)} Julia packages and all they depend on")
    wanted = [f"{item.name},{item.uuid},{item.version},{item.tree}" for item in lock.julia]
    what = "installing Julia packages"
    run_tool([*script, "add", *wanted], env, folder, what=what, on_output=progress.detail)


def _offline() -> bool:
    return os.environ.get("JULIA_PKG_OFFLINE", "").lower() in ("1", "t", "true", "y", "yes")


def _unreachable(lock: Lock, cause: str) -> Unreachable:
    names = ", ".join(package.name for package in lock.julia)
    return Unreachable(f"Julia's package server is needed for {names}, but {cause}")
