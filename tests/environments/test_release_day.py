"""A release gets the dependencies of its day, or the answer says why not."""

import datetime
import email.utils
import sys
from itertools import repeat

import pytest
from msgspec.structs import replace
from package_index import PackageIndex, wheel_of
from support import TOY

from leakbench.catalog.lock import read_lock, write_lock
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.builds.locking import lock_release
from leakbench.environments.builds.source import toolchain
from leakbench.environments.cache import Cache
from leakbench.environments.indexes.releases import list_releases
from leakbench.errors import BuildError, Unanswered
from leakbench.progress import SILENT

pytestmark = pytest.mark.slow("each test calls uv up to fifty times")

THEN = {"top": "1.0", "base": "1.0"}
OTHER_PYTHON = "cp37-cp37m-manylinux1_x86_64"


def lock(package, **options):
    """On the toy's interpreter, which spares a conda solve."""
    toy = read_lock(TOY / "locks/2.7.0.toml")
    like = replace(toy, pypi=[], request=replace(toy.request, pypi=[], as_of=None))
    return lock_release(list_releases(package)[0], Cache(), like=like, **options)


def locked(package, **options):
    made = lock(package, **options)
    return {one.name: one.version for one in (*made.pypi, *made.sources)}


@pytest.mark.parametrize("fault", [429, 500, 503, "cut", "stall"])
def test_a_listing_is_asked_for_again(index, get, monkeypatch, fault):
    monkeypatch.delenv("UV_HTTP_RETRIES")
    if fault == "stall":
        monkeypatch.setenv("UV_HTTP_TIMEOUT", "2")
    index.faults["top"] = iter([fault])
    assert get("top==1.0")[:2] == (THEN, "")


@pytest.mark.quick
def test_retry_after_is_honoured_within_a_bound(index, waits, monkeypatch):
    monkeypatch.delenv("UV_HTTP_RETRIES")
    index.faults["top"], index.retry_after = iter([429, 503]), "17"
    assert list_releases("top") and waits == [17, 17]
    index.faults["top"], index.retry_after = iter([429]), "3600"
    with pytest.raises(Unanswered, match="left alone for 3600 s"):
        list_releases("top")
    hour = datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=1)
    index.faults["top"], index.retry_after = iter([503]), email.utils.format_datetime(hour, True)
    with pytest.raises(Unanswered, match=r"left alone for 3\d\d\d s"):
        list_releases("top")
    index.faults["top"], index.retry_after = iter([429]), "soon"
    assert list_releases("top")


@pytest.mark.parametrize("asked", ["base", "base-1.0-py3-none-any.whl"])
def test_a_busy_index_is_waited_for_after_uv_gives_up(index, get, asked):
    index.faults[asked] = iter([429])
    assert get("top==1.0")[:2] == (THEN, "")


@pytest.mark.parametrize("fault", [429, 500, 403, 401, "cut"])
@pytest.mark.parametrize("package", ["top", "base"])
def test_an_index_that_keeps_failing_is_named(index, get, monkeypatch, package, fault):
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url.replace("//", "//me:hush@"))
    index.faults[package] = repeat(fault)
    with pytest.raises(Unanswered) as caught:
        get("top==1.0")
    said = str(caught.value)
    assert package in said and index.url.removeprefix("http://") in said and "hush" not in said
    assert fault == "cut" or str(fault) in said


@pytest.mark.parametrize("fault", [500, 403, "cut"])
def test_one_failure_leads_to_no_later_day(index, get, fault):
    for attempt in (lambda: get("top==1.0"), lambda: lock("top")):
        index.faults["base"] = iter([fault])
        with pytest.raises(Unanswered, match="base"):
            attempt()


def test_nor_to_later_build_tools(index, get):
    index.publish_source("plain", "1.0", "2021-01-01", tools=["base"])
    for asked in ("base", "base-1.0-py3-none-any.whl"):
        index.faults = {asked: iter([500])}
        with pytest.raises(Unanswered, match="base"):
            get("plain==1.0")


def test_nor_to_later_native_libraries(index, tmp_path, monkeypatch):
    monkeypatch.setenv("LEAKBENCH_CONDA_CHANNEL", index.url)
    index.files["repodata.json"] = b"{}"
    index.faults["repodata.json"] = repeat(403)
    with pytest.raises(Unanswered, match="403"):
        toolchain.choose(["yaml"], datetime.date(2021, 1, 1), False, Cache(tmp_path), SILENT)


def test_a_release_that_the_listing_lacks_is_not_left_to_todays_packages(index, get):
    index.faults["top"] = iter([404])
    with pytest.raises(BuildError, match="no package 'top'"):
        get("top==1.0")


@pytest.mark.quick
def test_a_local_version_a_marker_and_a_wheel_file_keep_the_day(index, get, tmp_path):
    index.publish("cpu", "1.0+cpu", "2021-01-01", needs=["base"])
    (wheel := tmp_path / "mine-1-py3-none-any.whl").write_bytes(wheel_of("mine", "1"))
    got = get("cpu==1.0", "absent==1; python_version < '3'", wheel)
    assert got[:2] == ({"cpu": "1.0+cpu", "base": "1.0", "mine": "1"}, "")


@pytest.mark.parametrize("tools", [[], ["tool"]])  # without any, uv reads its metadata by itself
def test_a_source_only_dependency_is_built_and_the_day_stays(index, get, tmp_path, tools):
    index.publish("tool", "1", "2019-01-01")
    index.publish("plain", "0.1", "2015-01-01")
    index.publish_source("inner", "1.0", "2019-01-01", tools=tools)
    index.publish_source("plain", "1.0", "2020-06-01", needs=["base", "inner"], tools=tools)
    index.publish("plain", "2.0", "2025-01-01")
    index.publish("app", "1.0", "2021-01-01", needs=["plain"])
    expected = {"app": "1.0", "plain": "1.0", "inner": "1.0", "base": "1.0"}
    assert get("app==1.0")[:2] == (expected, "")

    write_lock(tmp_path / "lock.toml", lock("app"))
    made = read_lock(tmp_path / "lock.toml")
    assert made.versions().items() >= expected.items() and not made.substitutions
    assert sorted(one.name for one in made.sources) == ["inner", "plain"]
    with environment(made, Cache()) as prefix:
        assert list(prefix.glob("lib/*/site-packages/inner.py"))


def test_a_source_that_another_requirement_rules_out_is_not_built(index, get):
    index.publish("plain", "1.0", "2019-01-01")
    index.publish_source("plain", "2.0", "2020-01-01", builds=False)
    index.publish("strict", "1.0", "2020-01-01", needs=["plain<2"])
    index.publish("wrapper", "1.0", "2020-01-01", needs=["strict"])
    index.publish("app", "1.0", "2021-01-01", needs=["plain", "wrapper"])
    got = get("app==1.0")
    assert (got.versions["plain"], got.said) == ("1.0", "")


def test_a_dependency_that_does_not_build_is_named_with_a_remedy(index, get):
    index.publish_source("plain", "1.0", "2020-06-01", builds=False)
    index.publish("plain", "2.0", "2021-02-01")
    index.publish("app", "1.0", "2021-01-01", needs=["plain", "base"])
    words = r"(?s)plain 1\.0, a dependency as of 2021-01-01.*libfoo.*--with plain==2\.0"
    for attempt in (lambda: get("app==1.0"), lambda: lock("app", python="3.11")):
        with pytest.raises(BuildError, match=words):
            attempt()
    mended = {"app": "1.0", "plain": "2.0", "base": "1.0"}
    assert get("app==1.0", "plain==2.0")[:2] == (mended, "")
    assert locked("app", requirements=["plain==2.0"]) == mended


def test_a_wheel_that_came_later_serves_its_release(index, get):
    index.publish_source("plain", "1.0", "2020-06-01", builds=False)
    index.publish("plain", "1.0", "2025-01-01")
    index.publish("plain", "2.0", "2025-01-01")
    index.publish("app", "1.0", "2021-01-01", needs=["plain", "base"])
    assert get("app==1.0")[:2] == ({"app": "1.0", "plain": "1.0", "base": "1.0"}, "")


def test_a_later_day_is_said_each_time_and_kept_in_the_lock(index, get, tmp_path):
    index.publish_source("plain", "1.0", "2020-06-01", builds=False)
    index.publish("native", "1.0", "2020-06-01", tag=OTHER_PYTHON)
    index.publish("native", "1.0", "2020-06-01", tag=None)
    index.publish("native", "2.0", "2021-03-01")
    index.publish("plain", "2.0", "2021-03-01")
    index.publish("app", "1.0", "2021-01-01", needs=["native", "plain"])
    words = "not 2021-01-01, the day of app 1.0 (newer: native 2.0, plain 2.0)"
    assert words in get("app==1.0").said and words in get("app==1.0").said
    write_lock(tmp_path / "lock.toml", lock("app"))
    assert words in read_lock(tmp_path / "lock.toml").substitutions[0]


def test_so_is_today_and_a_day_that_a_late_wheel_sets(index, get):
    assert "as of today" in get("top==1.0", "base>=2").said
    index.publish("slow", "1.0", "2021-01-01", tag=OTHER_PYTHON)
    index.publish("slow", "1.0", "2025-06-01", needs=["base"])
    assert "as of 2025-06-01, not 2021-01-01" in get("slow==1.0").said


def test_so_is_an_older_wheel_and_a_later_build_tool(index, get):
    index.publish("native", "0.1", "2015-01-01")
    index.publish("native", "1.0", "2020-06-01", tag=OTHER_PYTHON)
    index.publish("native", "1.0", "2020-06-01", tag=None)
    index.publish_source("plain", "1.0", "2020-06-01", tools=["base>1"])
    index.publish("app", "1.0", "2021-01-01", needs=["native", "plain"])
    said = get("app==1.0").said
    assert "native 1.0 has no wheel for this Python, so 0.1 is used" in said
    assert "plain was built with tools newer than 2020-06-01: base 2.0" in said


def test_a_commit_sets_the_day_as_a_release_does(index, get):
    assert get("top", day=datetime.date(2021, 6, 1))[:2] == (THEN, "")
    assert "the day of the code under test" in get("top", day=datetime.date(2020, 6, 1)).said


@pytest.mark.parametrize("as_html", [False, True])
def test_an_index_without_dates_works_and_says_so(get, monkeypatch, as_html):
    index = PackageIndex(as_html=as_html)
    index.publish("base", "1.0", None)
    index.publish("top", "1.0", None, needs=["base"])
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    words = "the index gives no date for top 1.0, so its dependencies are today's"
    assert get("top==1.0")[:2] == (THEN, words)
    assert lock("top").substitutions == [words]
    assert "no date for base 1.0" in get("top==1.0", as_of=datetime.date(2021, 1, 1)).said
    index.close()


def test_a_folder_can_be_the_index(get, tmp_path, monkeypatch):
    (page := tmp_path / "simple/top").mkdir(parents=True)
    (page / "top-1.0-py3-none-any.whl").write_bytes(wheel_of("top", "1.0"))
    (page / "index.html").write_text('<a href="top-1.0-py3-none-any.whl">it</a>')
    for address in (page.parent.as_uri(), str(page.parent)):
        monkeypatch.setenv("UV_DEFAULT_INDEX", address)
        assert get("top==1.0").versions == {"top": "1.0"}


def test_one_package_without_dates_moves_no_other(index, get):
    index.publish("in_house", "1.0", None)
    index.pages["in-house"] = index.pages.pop("in_house")
    index.publish("base", "0.5", None)
    index.publish("app", "1.0", "2021-01-01", needs=["in-house", "base"])
    got = get("app==1.0")
    assert got.versions["base"] == "1.0"
    assert (
        got.said == "the index gives no date for in-house 1.0, which may be newer than 2021-01-01"
    )


def test_an_address_cannot_be_locked_and_is_not_left_out(index):
    address = index.url.replace("simple/", "files/base-2.0-py3-none-any.whl")
    with pytest.raises(BuildError, match="base cannot be locked"):
        lock("top", requirements=[f"base @ {address}"], python="3.11")


def test_check_says_it_and_fails_by_name(index, project):
    (project.folder / "w.py").write_text("def setup(): pass\ndef step(_): pass\n")
    project.env |= {"UV_DEFAULT_INDEX": index.url, "UV_HTTP_RETRIES": "0"}
    project.env["LEAKBENCH_CACHE"] = str(project.folder / "cache")
    check = ["check", "w.py", f"--python={sys.executable}", "--budget=2", "--with=top==1.0"]
    index.faults["top"] = iter([429])
    found = project.json(*check, code=3)
    assert found["status"] == "unbuildable" and "429" in found["reason"]
    process = project.start("leakbench", *check, "--with=base>1")
    assert "not 2021-01-01, the day of top 1.0" in "".join(process.communicate())
