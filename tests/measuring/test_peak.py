"""The peak does not depend on what ran before."""

import os
from pathlib import Path

import pytest
from support import ROOT

from leakbench.catalog.lock import read_lock
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.cache import Cache
from leakbench.measuring.entry import measure
from leakbench.measuring.schedules import FixedSchedule
from leakbench.measuring.workload import Limits, Workload
from leakbench.processes.supervised import run_tool

pytestmark = pytest.mark.network("builds a pin in an empty cache")

LOCK = read_lock(ROOT / "cases/msgpack-unpacker-py312/locks/1.0.8.toml")


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """Its files are linked to no other run's. The test of a first import must come first."""
    return Cache(tmp_path_factory.mktemp("cache"))


def test_a_first_import_compiles_nothing(cache):
    """If it did, the first run's peak would be a sixth above the second's."""
    with environment(LOCK, cache) as prefix:

        def compiled():
            return {path: path.stat().st_ino for path in prefix.rglob("*.pyc")}

        before = compiled()
        run_tool([prefix / "bin/python", "-c", "import asyncio, msgpack"], {}, prefix, what="it")
        assert compiled() == before


def test_the_peak_is_the_same_after_the_libraries_have_left_the_page_cache(cache, tmp_path):
    file = tmp_path / "workload.py"
    file.write_text("import sqlite3, ssl\ndef setup(): pass\ndef step(state): pass\n")

    def peak():
        return measure(LOCK, Workload(file), FixedSchedule(16), Limits(30, 10**9), cache).run.peak

    first = peak()
    for path in filter(Path.is_file, [*cache.root.rglob("*.so*"), *cache.root.rglob("python3*")]):
        with path.open("rb") as stream:
            os.fsync(stream)
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    assert peak() == pytest.approx(first, rel=0.05)
