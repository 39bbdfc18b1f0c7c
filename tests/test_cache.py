import pytest
from support import wait_for

from leakbench.environments.cache import Cache
from leakbench.errors import LeakbenchError

ONE = ("run", "toy@2.7.5", "--variant", "reported")


def test_a_killed_build_is_not_used_and_pruning_takes_only_ours(project):
    cache = project.folder / "cache"
    project.env["LEAKBENCH_CACHE"] = str(cache)
    process = project.start("leakbench", *ONE)
    wait_for(lambda: list(cache.glob("*/env-*/bin/python*")))
    process.kill()
    process.communicate()
    assert "0 environments" in project.leakbench("cache").stdout

    ran = project.leakbench(*ONE)
    assert "building" in ran.stderr
    assert "The cache at" in ran.stderr
    assert "yes" in ran.stdout
    assert "building" not in project.leakbench(*ONE).stderr

    (cache / "notes.txt").write_text("mine")
    assert "1 environments" in project.leakbench("cache", "--prune", "--unused-days", 1).stdout
    assert "yes" in project.leakbench(*ONE).stdout
    assert "0 B, 0 environments" in project.leakbench("cache", "--prune").stdout
    assert (cache / "notes.txt").read_text() == "mine"


def test_a_build_in_use_is_not_pruned(tmp_path):
    cache = Cache(tmp_path)
    with cache.built("one", lambda folder: (folder / "file").touch()) as folder:
        with pytest.raises(LeakbenchError, match="in use"):
            cache.prune()
        assert (folder / "file").exists()
