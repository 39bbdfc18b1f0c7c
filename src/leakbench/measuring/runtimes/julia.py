"""Julia workloads: one probe, started by `julia` or from Python by juliacall."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from leakbench.catalog.lock import Lock
from leakbench.environments.cache import Cache
from leakbench.environments.languages.julia_packages import JuliaEnvironment, julia_environment
from leakbench.errors import BuildError
from leakbench.measuring.runtimes.base import PROBES, Launch, Runtime
from leakbench.progress import Progress

# The collector's pacing depends on the number of threads, which must not follow the machine.
_OPTIONS = ("--startup-file=no", "--threads=1")
_ENV = {"OPENBLAS_NUM_THREADS": "1"}


class Julia(Runtime):
    name = "julia"
    probe_version = 1

    @contextmanager
    def prepare(
        self, workload: Path, args: Sequence[str], lock: Lock, cache: Cache, progress: Progress
    ) -> Iterator[Launch]:
        with julia_environment(lock, cache, progress) as julia:
            prefix = julia.prefix
            argv: list[str | Path] = [
                prefix / "bin/julia",
                *_OPTIONS,
                *args,
                PROBES / "julia_probe.jl",
            ]
            yield _launch([*argv, workload.absolute()], julia)


class Juliacall(Runtime):
    name = "juliacall"
    probe_version = Julia.probe_version

    @contextmanager
    def prepare(
        self, workload: Path, args: Sequence[str], lock: Lock, cache: Cache, progress: Progress
    ) -> Iterator[Launch]:
        if not {"juliacall", "PythonCall"} <= lock.versions().keys():
            raise BuildError("the lock needs the wheel juliacall and the Julia package PythonCall.")
        with julia_environment(lock, cache, progress) as julia:
            prefix = julia.prefix
            # With both `exe` and `project` given, juliacall downloads nothing by itself.
            options = [
                f"--exe={prefix / 'bin/julia'}",
                f"--project={julia.variables['JULIA_PROJECT']}",
            ]
            options += ["--handle-signals=yes", *_OPTIONS, *args]
            flags = [f"-Xjuliacall-{option.removeprefix('--')}" for option in options]
            argv: list[str | Path] = [
                prefix / "bin/python",
                "-s",
                *flags,
                PROBES / "juliacall_launcher.py",
            ]
            yield _launch([*argv, workload.absolute()], julia)


def _launch(argv: Sequence[str | Path], julia: JuliaEnvironment) -> Launch:
    return Launch(
        argv,
        _ENV | julia.variables,
        julia.prefix,
        count_mappings=False,
        substitutions=julia.substitutions,
    )
