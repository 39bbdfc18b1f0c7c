import os
import shlex
import subprocess

import pytest
from support import wait_for

from leakbench.environments.cache import Cache
from leakbench.errors import BuildError, LeakbenchError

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


def test_the_longest_path_with_quotes_in_it_gives_a_working_python(project):
    awkward = project.folder / 'o\'b "q" \\N é漢 {$x}'
    cache = awkward / ("x" * (216 - len(bytes(awkward))))
    assert "yes" in project.leakbench(*ONE, env={"LEAKBENCH_CACHE": str(cache)}).stdout

    [prefix] = Cache(cache).builds()
    ask = "import sysconfig as s; print(*s.get_config_vars('BINDIR', 'CFLAGS'), sep='\\n')"
    answer = subprocess.check_output([prefix / "bin/python", "-c", ask], text=True)
    programs, flags = answer.splitlines()
    assert programs == f"{prefix}/bin"
    assert f"{prefix}/include" in shlex.split(flags)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("a:b", "has a ':'"),
        ("a;b", "has a ';'"),
        ("a\nb", "control character"),
        (os.fsdecode(b"\xff"), "not UTF-8"),
        ("é" * 110, "longer than the 217 bytes"),
    ],
)
def test_a_path_that_cannot_work_is_refused_by_name(tmp_path, name, said):
    with pytest.raises(BuildError, match=said), Cache(tmp_path / name).built("one", print):
        pass
