from support import ROOT

from leakbench.catalog.lock import read_lock
from leakbench.environments.build import environment
from leakbench.environments.cache import Cache
from leakbench.processes.supervised import run_tool


def test_a_first_import_compiles_nothing(tmp_path):
    """If it did, the first run's peak would be a sixth above the second's."""
    lock = read_lock(ROOT / "cases/msgpack-unpacker-py312/locks/1.0.8.toml")
    with environment(lock, Cache(tmp_path)) as prefix:

        def compiled():
            return {path: path.stat().st_ino for path in prefix.rglob("*.pyc")}

        before = compiled()
        run_tool([prefix / "bin/python", "-c", "import asyncio, msgpack"], {}, prefix, what="it")
        assert compiled() == before
