"""Drives a project's build backend (PEP 517), in a virtual environment of its own."""

import json
from collections.abc import Sequence
from pathlib import Path
from string import Template

from leakbench.catalog.lock import Build, Wheel
from leakbench.environments.builds.source.source_tree import Project
from leakbench.environments.builds.source.toolchain import Toolchain
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import pypi
from leakbench.processes.supervised import run_tool
from leakbench.progress import Progress
from leakbench.withholding import restored

_CALL_HOOK = """
import functools, importlib, json, sys
name, folders, hook, arguments, answer = json.loads(sys.argv.pop())
sys.path[:1] = folders
module, _, inside = name.partition(":")
backend = importlib.import_module(module)
backend = functools.reduce(getattr, filter(None, inside.split(".")), backend)
result = getattr(backend, hook, list)(*arguments)
with open(answer, "w") as out:
    json.dump(result, out)
"""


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
        create = ["venv", "--quiet", "--no-project", f"--python={python}", "venv"]
        pypi.run_uv(create, scratch, cache, progress, "making a virtual environment")
        self.python = scratch / "venv/bin/python"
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
        return [str(text) for text in self._call("get_requires_for_build_wheel")]

    def build(self) -> Path:
        folder = self._scratch / "dist"
        folder.mkdir()
        return folder / "".join(self._call("build_wheel", str(folder)))

    def _call(self, hook: str, *arguments: str) -> Sequence[str]:
        answer = self._scratch / f"{hook}.json"
        order = json.dumps([*self._project.backend, hook, arguments, str(answer)])
        self._run([self.python, "-c", _CALL_HOOK, order], "the build")
        result: Sequence[str] = json.loads(answer.read_bytes())
        return result

    def _run(self, argv: Sequence[str | Path], what: str) -> None:
        run_tool(argv, self._env, self._project.folder, what=what, on_output=self._progress.detail)
