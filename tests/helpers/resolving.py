"""Fixtures for tests of what `--with` and locks resolve to."""

import importlib.metadata
import time
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from package_index import PackageIndex

from leakbench.environments.builds.interpreter import Interpreter
from leakbench.environments.cache import Cache


class Got(NamedTuple):
    versions: dict
    said: str
    python: object

    def text(self, file):
        return next(self.python.parents[1].glob(f"lib/*/site-packages/{file}")).read_text()


@pytest.fixture
def waits(monkeypatch):
    """The seconds that would have been slept."""
    slept = []
    clock = SimpleNamespace(sleep=slept.append, time=time.time)
    monkeypatch.setattr("urllib3.util.retry.time", clock)
    return slept


@pytest.fixture
def index(monkeypatch, waits):
    index = PackageIndex()
    index.publish("base", "1.0", "2020-01-01")
    index.publish("base", "2.0", "2025-01-01")
    index.publish("top", "1.0", "2021-01-01", needs=["base"])
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")  # uv's own waits cannot be skipped
    yield index
    index.close()


@pytest.fixture
def get(tmp_path):
    """What one command gets for its `--with`."""

    def command(*requirements, python=None, **options):
        interpreter = Interpreter(python, list(map(str, requirements)), **options)
        with interpreter.prepared(Cache(tmp_path / "cache")) as ready:
            folders = list(map(str, ready.python.parents[1].glob("lib/*/site-packages")))
            found = importlib.metadata.distributions(path=folders)
            versions = {one.name: one.version for one in found}
            return Got(versions, "; ".join(ready.substitutions), ready.python)

    return command
