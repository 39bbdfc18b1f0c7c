"""asv's one environment: this interpreter for the cases' benchmarks, a pin's for plain ones."""

import importlib.util
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from asv import util
from asv.console import log
from asv.environment import Environment

from leakbench.asvplugin.benchmarks import CASES_VARIABLE
from leakbench.catalog import Case, Pin
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.cache import Cache
from leakbench.masking import mask
from leakbench.progress import Progress
from leakbench.results import asv_export
from leakbench.text import printable

# By benchmark and variant: a figure, or why there is none.
Values = Mapping[str, Mapping[str, float | str]]


class Log(Progress):
    def say(self, text: str) -> None:
        log.info(printable(mask(text)))


class PinEnvironment(Environment):
    tool_name = "leakbench"
    matches_python_fallback = False
    name = asv_export.ENV_NAME
    installed_commit_hash = None

    def __init__(self, conf: Any, python: str, requirements: Any, tagged_env_vars: Any) -> None:
        self._requirements: dict[str, str] = {}  # the base class reads it before it sets it
        super().__init__(conf, asv_export.PYTHON, requirements, tagged_env_vars)
        self._suite = os.path.abspath(conf.benchmark_dir)
        self._start: tuple[list[str], dict[str, str], str] = ([], {}, self._suite)
        paths = (path for path in Path(self._suite).rglob("[!.]*.py") if path.is_file())
        sources = {path: path.read_bytes() for path in paths}
        self._of_cases = [path for path, text in sources.items() if b"benchmark_class" in text]
        for path in (path for path, text in sources.items() if b"def trackmem_" in text):
            log.warning(
                f"{path.name}: trackmem_ benchmarks do not run at pins. Make a case of one with"
                " `leakbench new`, or run `leakbench init .` beside your project's own asv suite."
            )
        self.has_plain_modules = any(
            text.strip() for path, text in sources.items() if path not in self._of_cases
        )

    def create(self) -> None:
        """Nothing to create."""

    def install_project(self, conf: Any, repo: Any, commit_hash: str) -> None:
        """A pin is built when it is measured, so that a failure is stored as a trace."""

    @contextmanager
    def for_cases(self, cases: Sequence[Case], values: Values) -> Iterator[None]:
        """Without the plain modules, which import what only a pin has."""
        with tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
            suite, file = Path(folder, Path(self._suite).name), Path(folder, "cases.json")
            suite.mkdir()
            for path in self._of_cases:
                copy = suite / path.relative_to(self._suite)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(path.read_bytes())
            for package, _, _ in os.walk(suite):
                Path(package, "__init__.py").touch()
            file.write_text(json.dumps({case.name: _described(case, values) for case in cases}))
            self._start = ([sys.executable], {CASES_VARIABLE: str(file)}, str(suite))
            yield

    @contextmanager
    def inside(self, pin: Pin) -> Iterator[Path]:
        """Gives a file that gains `MODULE PACKAGE` for each module that lacks a package there."""
        with (
            environment(pin.lock, Cache(), Log()) as prefix,
            tempfile.NamedTemporaryFile(prefix="leakbench-") as missing,
        ):
            specs = filter(None, map(importlib.util.find_spec, ("asv_runner", "pympler")))
            lent = {spec.name: str(Path(spec.origin or "").parents[1]) for spec in specs}
            self._set_commit_hash(pin.commit)
            variables = self._global_env_vars | {
                "LEAKBENCH_ASV_PIN": json.dumps({"lent": lent, "missing": missing.name}),
                "PATH": f"{prefix / 'bin'}:{os.environ.get('PATH', os.defpath)}",
                "PYTHONPATH": "",
                "PYTHONHOME": "",
                "PYTHONNOUSERSITE": "1",
            }
            script = Path(__file__).with_name("in_pin.py")
            argv = [str(prefix / "bin/python"), "-I", "-B", str(script)]
            self._start = (argv, variables, self._suite)
            yield Path(missing.name)

    def run(self, args: list[str], **kwargs: Any) -> Any:
        argv, variables, suite = self._start
        kwargs["env"] = {**kwargs.get("env", os.environ), **variables}
        args = [suite if word == self._suite else word for word in args]
        return util.check_output([*argv, *args], **kwargs)


def _described(case: Case, values: Values) -> dict[str, Any]:
    benchmarks = [
        {
            "name": one.name,
            "type": one.type,
            "unit": one.unit,
            "variants": [variant.name for variant in one.variants],
            "values": values.get(one.name, {}),
        }
        for one in asv_export.benchmarks_of(case)
    ]
    version = asv_export.benchmark_version(case)
    return {"name": case.asv_name, "version": version, "benchmarks": benchmarks}
