"""The asv environment: this interpreter, which only reads traces. Pins have their own."""

import json
import os
import sys
from typing import Any

from asv import util
from asv.environment import Environment

from leakbench.asvplugin.benchmarks import CASES_VARIABLE, TRACES_VARIABLE
from leakbench.catalog import Case
from leakbench.results.asv_export import ENV_NAME, PYTHON


class PinEnvironment(Environment):
    tool_name = "leakbench"
    matches_python_fallback = False
    name = ENV_NAME
    installed_commit_hash = None

    def __init__(self, conf: Any, python: str, requirements: Any, tagged_env_vars: Any) -> None:
        self._requirements: dict[str, str] = {}  # the base class reads it before it sets it
        super().__init__(conf, PYTHON, requirements, tagged_env_vars)
        self.repo: Any = None
        self.commit: str | None = None
        self.cases: list[Case] = []
        self.traces = ""

    def create(self) -> None:
        """Nothing to create."""

    def install_project(self, conf: Any, repo: Any, commit_hash: str) -> None:
        """Only notes the pin. It is built when measured, so that a failure is stored as a trace."""
        self.repo, self.commit = repo, commit_hash

    def run(self, args: list[str], **kwargs: Any) -> Any:
        folders = json.dumps({case.asv_name: str(case.home) for case in self.cases})
        ours = {CASES_VARIABLE: folders, TRACES_VARIABLE: self.traces}
        kwargs["env"] = {**kwargs.get("env", os.environ), **ours}
        return util.check_output([sys.executable, *args], **kwargs)
