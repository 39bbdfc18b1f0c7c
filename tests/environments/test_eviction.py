"""The cache's cap. Every cache here is the test's own."""

import math
import os
import subprocess
import threading

import pytest
from package_index import PackageIndex
from support import BIN

from leakbench.catalog.lock import Wheel
from leakbench.environments.cache import Cache, disk_usage, eviction
from leakbench.environments.cache.eviction import Needs
from leakbench.environments.indexes import download_sizes, pypi
from leakbench.errors import LeakbenchError
from leakbench.progress import SILENT, Progress
from tools.bench_disk import high_water

MB = 10**6


class Heard(Progress, list):
    def say(self, text):
        self.append(text)


@pytest.fixture
def cap(monkeypatch):
    monkeypatch.delenv(eviction.VARIABLE, raising=False)
    return lambda size: monkeypatch.setenv(eviction.VARIABLE, str(size))


@pytest.fixture
def cache(tmp_path, cap):
    return Cache(tmp_path / "cache")


def using(cache, key, links=(), own=1, inner="data", **options):
    """A build of `own` MB, with links to downloads of 1 MB each."""

    def build(folder):
        (folder / inner).mkdir()
        (folder / inner / "own").write_bytes(os.urandom(own * MB))
        for name in links:
            if not (file := package(cache, name) / "file").exists():
                file.parent.mkdir(parents=True)
                file.write_bytes(os.urandom(MB))
            (folder / name).hardlink_to(file)

    return cache.built(key, build, **options)


def use(cache, key, *arguments, **options):
    with using(cache, key, *arguments, **options):
        pass
    # A file's clock is too coarse to order uses that follow at once.
    for path in cache.layout.builds.glob("*/.leakbench-complete"):
        if path.parent.name != key:
            os.utime(path, (0, path.stat().st_mtime - 1))


def package(cache, name):
    return cache.downloads("conda") / "packages" / name


def kept(cache):
    return [folder.name for folder in cache.builds()]


def test_what_was_used_longest_ago_goes_even_within_a_long_command(cache, cap):
    cap("3.6MB")
    with cache.in_use():
        for key in "abcad":
            use(cache, key)
            assert cache.size() <= 3.6 * MB
        assert kept(cache) == ["a", "c", "d"]


def test_a_download_goes_with_the_last_build_that_links_to_it(cache, cap):
    use(cache, "a", ["shared", "only-a"], own=0)
    use(cache, "b", ["shared"], own=0)
    assert disk_usage.total(disk_usage.survey(cache.layout)) == pytest.approx(2 * MB, rel=0.1)
    cap("1.5MB")
    assert cache.trim()
    assert (kept(cache), os.listdir(package(cache, ""))) == (["b"], ["shared"])
    assert cache.size() < 1.5 * MB


def test_builds_that_share_files_count_them_after_their_downloads_were_pruned(cache, cap):
    use(cache, "a", ["shared"], own=0)
    use(cache, "b", ["shared"], own=0)
    cache.prune(unused_days=1)
    cap("0.5MB")
    assert cache.trim()
    assert kept(cache) == []


def test_what_is_in_use_stays_over_the_cap_until_its_command_ends(cache, cap):
    cap("1.5MB")
    heard, mirror = Heard(), cache.downloads("git") / "mirror"
    mirror.mkdir(parents=True)
    (mirror / "pack").write_bytes(os.urandom(2 * MB))
    with using(cache, "a", ["wheel"]) as folder:
        use(Cache(cache.root), "b", progress=heard)
        env = os.environ | {"LEAKBENCH_CACHE": str(cache.root)}
        said = subprocess.check_output([BIN / "leakbench", "cache", "--trim"], env=env, text=True)
        assert "what is in use cannot be evicted" in said
        assert (kept(cache), (folder / "wheel").stat().st_nlink) == (["a"], 2)
        assert mirror.exists()
    assert "more than the cache's cap of 1.5 MB" in heard[-1]
    assert cache.size() < 1.5 * MB


def test_room_is_made_before_a_build_and_kept_from_others(cache, cap):
    for key in "abcd":
        use(cache, key, [f"of-{key}"], own=0)
    cap("4.8MB")

    def inner(folder):
        assert kept(cache) == ["d"]
        assert package(cache, "of-a").exists()

    def outer(folder):
        assert kept(cache) == ["c", "d"]
        with cache.built("inner", inner, needs=lambda: Needs(MB, [package(cache, "of-a")])):
            pass

    with cache.built("outer", outer, needs=lambda: Needs(MB, [package(cache, "of-a")])):
        pass


def test_a_julia_depot_goes_last_and_never_for_an_estimate(cache, cap):
    use(cache, "julia", inner="depot")
    use(cache, "a")
    cap("2.5MB")
    use(cache, "b", needs=lambda: Needs(100 * MB))
    assert kept(cache) == ["b", "julia"]
    cap("0.5MB")
    assert cache.trim()
    assert kept(cache) == []


def test_downloads_are_left_alone_while_a_tool_runs(cache, cap, monkeypatch):
    use(cache, "a", ["wheel"], own=0)
    cap("0.5MB")
    monkeypatch.setattr(eviction, "_PATIENCE_SECONDS", 0.2)
    with cache.downloading():
        assert not cache.trim()
        assert package(cache, "wheel").exists()
    assert cache.trim()


def test_what_a_build_gains_in_use_and_what_a_kill_left_are_counted(cache, cap):
    use(cache, "a")
    with using(cache, "b") as folder:
        (folder / "__pycache__").mkdir()
        (folder / "__pycache__/x").write_bytes(os.urandom(MB))
    for left in (cache.layout.builds / "killed", cache.downloads("uv") / ".tmp1"):
        left.mkdir(parents=True)
        (left / "file").write_bytes(os.urandom(MB))
    for note in cache.layout.usage.glob("parts/*-a"):
        note.write_bytes(b"damaged")
    assert disk_usage.total(disk_usage.survey(cache.layout)) == pytest.approx(
        cache.size(), rel=0.01
    )
    cap("4.5MB")
    assert cache.trim()
    assert sorted(os.listdir(cache.layout.builds)) == ["a", "b"]


def test_runs_side_by_side_never_lose_a_build_that_they_hold(cache, cap):
    cap("3MB")
    faults = []

    def work(keys):
        try:
            for key in keys:
                with using(Cache(cache.root), key) as folder:
                    Cache(cache.root).trim()
                    assert (folder / "data/own").stat().st_size == MB
        except BaseException as error:
            faults.append(error)

    threads = [threading.Thread(target=work, args=(keys * 2,)) for keys in ("abcd", "dcba", "beaf")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not faults
    assert cache.size() <= 3 * MB


def test_jobs_take_turns_where_their_builds_do_not_fit_together(cache, cap):
    cap("1.8MB")
    waiting, sizes = threading.Event(), []

    class Waits(Progress):
        def say(self, text):
            if text.startswith("waiting for another job"):
                waiting.set()

    def second():
        with using(cache, "b", progress=Waits(), needs=lambda: Needs(MB)):
            sizes.append(cache.size())

    with cache.in_use():
        with using(cache, "a"):
            (job := threading.Thread(target=second)).start()
            assert waiting.wait(60)
            assert kept(cache) == ["a"]
        job.join()
        assert kept(cache) == ["b"]
    assert sizes[0] < 1.8 * MB


def test_a_cache_from_before_the_cap_loses_nothing_until_one_is_chosen(cache, cap, monkeypatch):
    for key in "abc":
        use(cache, key)
    (cache.layout.usage / "state.json").unlink()
    monkeypatch.setattr(eviction, "DEFAULT_CAP", 2.5 * MB)
    for key in "de":
        use(cache, key)
    assert (kept(cache), cache.cap()) == (list("abcde"), math.inf)

    cap("2.5MB")
    use(cache, "a")  # which builds nothing
    assert kept(cache) == ["a", "e"]
    monkeypatch.delenv(eviction.VARIABLE)
    use(cache, "f")
    assert (kept(cache), cache.cap()) == (["a", "f"], 2.5 * MB)
    cap("none")
    use(cache, "g")
    assert kept(cache) == ["a", "f", "g"]


@pytest.mark.parametrize("text", ["lots", "0", "-1GB"])
def test_a_cap_that_is_no_size_is_refused_by_name(cache, cap, text):
    cap(text)
    with pytest.raises(LeakbenchError, match=f"LEAKBENCH_CACHE_MAX is '{text}'"):
        use(cache, "a")


@pytest.fixture(params=[False, True], ids=["json", "html"])
def index(request, monkeypatch):
    served = PackageIndex(as_html=request.param)
    served.publish("large", "1.0", "2024-01-01", code="#" * MB)
    monkeypatch.setenv("UV_DEFAULT_INDEX", served.url)
    for name in ("UV_INDEX", "UV_EXTRA_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    yield served
    served.close()


def test_a_large_download_is_announced_again_after_eviction(cache, cap, index, monkeypatch):
    monkeypatch.setattr(download_sizes, "_LARGE_BYTES", MB)
    wheels = [Wheel("large", "1.0", [index.pages["large"][0]["hashes"]["sha256"]])]

    def installed(key):
        def build(prefix):
            create = ["venv", "--no-project", "--allow-existing", f"--python={BIN / 'python'}", "."]
            pypi.run_uv(create, prefix, cache, SILENT, "making it")
            pypi.install(wheels, prefix, cache, SILENT)

        def needs():
            return download_sizes.announce([], wheels, cache, heard)

        heard = Heard()
        with cache.built(key, build, needs=needs) as prefix:
            assert next(prefix.glob("lib/*/site-packages/large.py")).stat().st_size == MB
        return heard

    said = ["downloading about 1 MB; the largest is large, 1 MB"]
    assert (installed("a"), installed("b")) == (said, [])
    cap("1kB")
    cache.trim()
    assert cache.size() < MB / 4
    assert installed("a") == said

    index.pages.clear()
    heard = Heard()
    assert download_sizes.announce([], wheels, cache, heard).bytes is None
    assert heard == ["downloading 1 package of unknown size"]


def test_real_pins_run_under_a_cap_that_holds_one_and_are_fetched_again(project, cache, cap):
    cap("240MB")
    project.env = {**os.environ, "LEAKBENCH_CACHE": str(cache.root), "LEAKBENCH_MACHINE": "tester"}
    pins = ("toy@2.8.0", "toy@2.7.5")
    process = project.start("leakbench", "run", *pins, "--variant=reported")
    most = high_water(process, cache, pause=0.5)
    stderr = process.communicate()[1]
    assert process.returncode == 0, stderr
    assert 150 * MB < most <= 240 * MB
    assert "evicted 1 unused build" in stderr

    project.leakbench("cache", "--trim", env={eviction.VARIABLE: "5MB"})
    assert cache.size() < 5 * MB
    assert "yes" in project.leakbench("run", pins[1], "--variant=reported").stdout
