"""Julia packages, by the lock's tree hashes, into a depot of their own."""

import os
import ssl
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from leakbench.catalog.lock import JuliaPackage, Lock, digest, inline
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.cache import Cache
from leakbench.environments.languages.julia_substitutes import substitutes
from leakbench.errors import BuildError, Unreachable
from leakbench.processes.supervised import run_tool
from leakbench.progress import Progress

_SCRIPT = Path(__file__).with_suffix(".jl")
_ANSWER_SECONDS = 10
# Compiling is most of a build, and DiffEqFlux's packages take over an hour on a busy machine.
_SECONDS, _SECONDS_PER_PACKAGE = 3600, 120
# Where packages come from, and how many compile at once. Others could change what gets installed.
_PASSED = ("JULIA_PKG_SERVER", "JULIA_SSL_", "JULIA_NUM_PRECOMPILE_TASKS")


@dataclass(frozen=True)
class JuliaEnvironment:
    prefix: Path
    variables: dict[str, str]  # under which its Julia sees the lock's packages and no other
    substitutions: Sequence[str] = ()


@contextmanager
def julia_environment(lock: Lock, cache: Cache, progress: Progress) -> Iterator[JuliaEnvironment]:
    if unhashed := [package.name for package in lock.julia if not package.tree]:
        raise BuildError(f"the lock has no tree hash for {', '.join(unhashed)}; pin it again.")
    given = substitutes(lock)
    contents = sorted(item.digest() for item in given)
    key = f"julia-{digest([lock.conda, lock.pypi, lock.julia, contents])}"
    if lock.julia and not cache.is_built(key):
        _refuse_offline()
    with environment(lock, cache, progress) as prefix:
        if not (prefix / "bin/julia").exists():
            raise BuildError("the lock has no Julia; add the conda package julia.")
        if not lock.julia:
            yield JuliaEnvironment(prefix, _bare(prefix))
            return

        def build(folder: Path) -> None:
            progress.say(f"building: {len(lock.julia)} Julia packages")
            if spec := libcurl_needed(lock):
                progress.warn(f"Julia may abort after a download without {spec}; pin it again.")
            order = {"packages": lock.julia, "substitutes": given}
            seconds = _SECONDS + _SECONDS_PER_PACKAGE * len(lock.julia)
            _work("install", order, prefix, folder, seconds, progress)

        with cache.built(key, build, progress, depot=True) as folder:
            variables = _within(prefix, folder) | {"JULIA_PKG_OFFLINE": "true"}
            # Julia writes only to the first depot, and a workload's home is thrown away.
            variables["JULIA_DEPOT_PATH"] = f"~/.julia:{variables['JULIA_DEPOT_PATH']}"
            mismatches = (folder / "mismatches.txt").read_text().splitlines()
            yield JuliaEnvironment(prefix, variables, [*(s.sentence() for s in given), *mismatches])


def solve(
    wanted: Sequence[str], prefer: Sequence[JuliaPackage], prefix: Path, progress: Progress
) -> list[JuliaPackage]:
    """All that `Name@version` specs need, keeping the versions in `prefer` if they all fit."""
    _refuse_offline()
    named = {spec.partition("@")[0] for spec in wanted}
    held = [f"{item.name}@{item.version}" for item in prefer if item.name not in named]
    with tempfile.TemporaryDirectory(prefix="leakbench-") as name:
        _work("solve", {"wanted": wanted, "held": held}, prefix, Path(name), _SECONDS, progress)
        answer = Path(name, "solved.toml").read_bytes()
    packages = msgspec.toml.decode(answer, type=dict[str, list[JuliaPackage]])["packages"]
    return sorted(packages, key=lambda package: package.name)


def libcurl_needed(lock: Lock) -> str | None:
    """A conda spec, if the lock's libcurl does not suit its Julia. conda-forge sets no limit.

    Julia closes its connections 30 s after a download. From 8.10 libcurl calls back while it does,
    and that aborts a Julia before 1.12 (Downloads.jl issue 260). The cure in 1.12 is for 8.11 on.
    """
    held = {package.name: package.version for package in lock.conda}
    if "julia" not in held or "libcurl" not in held:
        return None
    limit = "<8.10" if Version(held["julia"]) < Version("1.12") else ">=8.11"
    return None if held["libcurl"] in SpecifierSet(limit) else f"libcurl{limit}"


def _bare(prefix: Path) -> dict[str, str]:
    # conda-forge's Julia does not find its own libcurl without it.
    return {"LD_LIBRARY_PATH": str(prefix / "lib"), "JULIA_LOAD_PATH": "@stdlib"}


def _within(prefix: Path, folder: Path) -> dict[str, str]:
    return _bare(prefix) | {
        "JULIA_PROJECT": str(folder / "project"),
        "JULIA_LOAD_PATH": "@:@stdlib",
        "JULIA_DEPOT_PATH": f"{folder / 'depot'}:{prefix / 'share/julia'}",
        # PythonCall would otherwise install a Python of its own.
        "JULIA_CONDAPKG_BACKEND": "Null",
        "JULIA_PYTHONCALL_EXE": str(prefix / "bin/python"),
    }


def _work(
    verb: str,
    order: Mapping[str, object],
    prefix: Path,
    folder: Path,
    seconds: float,
    progress: Progress,
) -> None:
    env = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_PASSED) or not name.startswith(("JULIA", "PYTHON"))
    }
    if bundle := ssl.get_default_verify_paths().cafile:
        env.setdefault("JULIA_SSL_CA_ROOTS_PATH", bundle)
    env |= _within(prefix, folder)
    (folder / "project").mkdir()
    lines = (f"{key} = {inline(value)}\n" for key, value in msgspec.to_builtins(order).items())
    (folder / "order.toml").write_text("".join(lines), encoding="utf-8")
    script: list[str | Path] = [prefix / "bin/julia", "--startup-file=no", "--color=no", _SCRIPT]
    try:
        # Pkg alone would wait minutes, and then try to clone the registry with git.
        ask = [*script, "reach", str(_ANSWER_SECONDS)]
        run_tool(ask, env, folder, what="the request", timeout=6 * _ANSWER_SECONDS)
    except BuildError as error:
        raise _unreachable(str(error)) from error
    what = f"{'resolving' if verb == 'solve' else 'installing'} Julia packages"
    argv = [*script, verb, "order.toml"]
    run_tool(argv, env, folder, what=what, timeout=seconds, on_output=progress.detail)


def _refuse_offline() -> None:
    if os.environ.get("JULIA_PKG_OFFLINE", "").lower() in ("1", "t", "true", "y", "yes"):
        raise _unreachable("JULIA_PKG_OFFLINE is set.")


def _unreachable(cause: str) -> Unreachable:
    return Unreachable(f"Julia's package server is needed for the pin's packages, but {cause}")
