"""Drives a project's build backend (PEP 517), in a virtual environment of its own."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from string import Template

from pyproject_hooks import BackendUnavailable, BuildBackendHookCaller, BuildBackendWarning

from leakbench.catalog.lock import Build, Wheel
from leakbench.environments.builds.source.source_tree import Project
from leakbench.environments.builds.source.toolchain import Toolchain
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import pypi
from leakbench.errors import BuildError
from leakbench.masking import mask
from leakbench.processes.supervised import run_tool
from leakbench.progress import Progress
from leakbench.withholding import restored


class Backend:
    """Every method raises BuildError."""

    def __init__(
        self,
        project: Project,
        settings: Build,
        toolchain: Toolchain,
        python: Path,
        scratch: Path,
        cache: Cache,
        progress: Progress,
    ) -> None:
        self._project, self._settings, self._scratch = project, settings, scratch
        self._cache, self._progress = cache, progress
        (venv := scratch / "venv").mkdir()
        pypi.make_venv(python, venv, cache, progress)
        self.python = venv / "bin/python"
        env = toolchain.variables(self.python)
        own = {
            key: Template(restored(text)).safe_substitute(env) for key, text in settings.env.items()
        }
        self._env = env | own

    def install(self, wheels: Sequence[Wheel]) -> None:
        if wheels:
            pypi.install(wheels, self.python.parents[1], self._cache, self._progress)

    def prepare(self) -> None:
        """Whatever must be generated before the backend can read the project."""
        if command := self._settings.before:
            self._run(["sh", "-c", restored(command)], f"`{command}`")
        for source, output in self._project.left_to_translate():
            language = ["--cplus"] if output.suffix == ".cpp" else []
            self._run([self.python, "-m", "cython", *language, source], f"cython {source.name}")

    def more_requirements(self) -> list[str]:
        with self._hooks() as hooks:
            return [str(text) for text in hooks.get_requires_for_build_wheel()]

    def build(self) -> Path:
        folder = self._scratch / "dist"
        folder.mkdir()
        with self._hooks() as hooks:
            return folder / hooks.build_wheel(str(folder))

    @contextmanager
    def _hooks(self) -> Iterator[BuildBackendHookCaller]:
        def run(
            cmd: Sequence[str],
            cwd: str | None = None,
            extra_environ: Mapping[str, str] | None = None,
        ) -> None:
            self._run(cmd, "the build", **extra_environ or {})

        folder, backend = str(self._project.folder), self._project.backend
        try:
            with warnings.catch_warnings(action="ignore", category=BuildBackendWarning):
                yield BuildBackendHookCaller(folder, *backend, run, str(self.python))
        except (BackendUnavailable, ValueError) as error:  # or its path leaves the project
            reason = str(error).strip().rpartition("\n")[2]
            raise BuildError(mask(f"the build backend cannot be loaded: {reason}")) from None

    def _run(self, argv: Sequence[str | Path], what: str, **more: str) -> None:
        env = self._env | more
        run_tool(argv, env, self._project.folder, what=what, on_output=self._progress.detail)
