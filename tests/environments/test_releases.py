"""Which releases exist, and what the resolver is asked for one."""

import datetime
import subprocess
from datetime import date

import pytest
from package_index import PackageIndex

from leakbench.catalog.lock import Request
from leakbench.environments.builds.interpreter import Interpreter
from leakbench.environments.cache import Cache
from leakbench.environments.indexes.configured import Index, default_index
from leakbench.environments.indexes.releases import list_releases
from leakbench.environments.indexes.resolver_requests import exact_pin, plan, python_of
from leakbench.errors import BuildError, NoAnswer


@pytest.fixture
def unconfigured(monkeypatch, tmp_path):
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    return tmp_path


@pytest.mark.parametrize("as_html", [False, True])
def test_releases_sort_by_version_and_know_their_pythons(unconfigured, monkeypatch, waits, as_html):
    index = PackageIndex(as_html=as_html)
    index.publish("a", "1.10", "2023-01-01", python=">=3.9.2,<3.11")
    index.publish("a", "1.9", "2022-01-01", tag="cp39-cp39-manylinux2014_x86_64")
    index.publish("a", "1.9", "2022-02-01", tag="cp310-cp310-manylinux_2_28_x86_64")
    index.publish("a", "1.9", "2022-02-01", tag="cp311-cp311-win_amd64")
    index.publish("a", "1.8", "2021-01-01", tag=None)
    index.pages["a"][-1]["yanked"] = "broken"
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//me:secret@"))
    found = list_releases("A")
    index.close()
    assert [(release.version, release.date.year, list(release.pythons)) for release in found] == [
        ("1.8", 2021, []),
        ("1.9", 2022, ["3.9", "3.10"]),
        ("1.10", 2023, ["3.9", "3.10"]),
    ]
    assert found[1].pythons["3.10"] == date(2022, 2, 1)
    assert [release.yanked for release in found] == [True, False, False]
    with pytest.raises(NoAnswer) as caught:
        list_releases("a")
    assert "secret" not in str(caught.value)


def test_the_index_comes_from_pip_then_uv_then_a_variable(unconfigured, monkeypatch):
    (unconfigured / "pip.conf").write_text("[global]\nindex-url = pip-file\n")
    assert default_index() == Index("pip-file")
    (unconfigured / "uv.toml").write_text('[[index]]\nurl = "uv-file"\ndefault = true\n')
    assert default_index() == Index("uv-file")
    monkeypatch.setenv("UV_DEFAULT_INDEX", "name=variable")
    assert default_index() == Index("variable", "name")


def any_python(day):
    return {f"3.{minor}": day for minor in range(8, 14)}


@pytest.mark.parametrize(
    ("day", "neighbour", "expected"),
    [
        (date(2017, 1, 1), None, "3.8"),
        (date(2022, 11, 1), None, "3.10"),  # 3.11 was a month old, and had few wheels
        (date(2023, 6, 1), None, "3.11"),
        (date(2023, 6, 1), "3.9", "3.9"),
        (date(2023, 6, 1), "3.7", "3.11"),
        (date(2017, 1, 1), "3.13", "3.8"),
    ],
)
def test_python_is_the_neighbours_or_of_the_releases_time(day, neighbour, expected):
    base = Request(conda=[f"python={neighbour}"] if neighbour else [])
    assert python_of(plan("a", "1", any_python(day), base)[0]) == expected


def test_a_neighbours_request_carries_over_with_only_the_package_changed():
    base = Request(
        conda=["python=3.10", "pytorch-cpu=2.1"],
        pypi=["My_Lib[extra]==1", "tensorflow-cpu==2.15.0"],
        overrides=["my-lib==1", "pandas==1.5.3"],
        without=["tensorflow"],
        as_of=date(2022, 1, 1),
    )
    assert plan("my-lib", "2", any_python(date(2023, 6, 1)), base)[0] == Request(
        conda=base.conda,
        pypi=["my-lib[extra]==2", "tensorflow-cpu==2.15.0"],
        overrides=["pandas==1.5.3"],
        without=["tensorflow"],
        as_of=date(2023, 6, 1),
    )


def test_a_conda_requirement_that_is_the_package_takes_its_version():
    pythons = {"3.11": date(2024, 1, 1)}
    base = Request(conda=["python=3.11", "pytorch-cpu==2.4.0"], pypi=["numpy"])
    own = plan("torch", "2.5.1", pythons, base)[0]
    assert (own.conda, own.pypi) == (["python=3.11", "pytorch-cpu==2.5.1"], ["numpy"])
    wheel = plan("torch", "2.5.1", pythons, base, requirements=["torch"])[0]
    assert (wheel.conda, wheel.pypi) == (["python=3.11"], ["torch==2.5.1", "numpy"])
    beside = plan("torchmetrics", "1.3", pythons, base, requirements=["conda:pytorch-cpu=2.1"])[0]
    assert beside.conda == ["python=3.11", "pytorch-cpu=2.1"]
    assert beside.pypi == ["torchmetrics==1.3", "numpy"]


def test_what_the_user_asks_for_never_gives_way():
    day = date(2023, 1, 1)
    base = Request(conda=["python=3.9"], pypi=["b==1", "c==1"])
    requests = plan("a", "1", any_python(day), base, requirements=["b==2"], python="3.8", as_of=day)
    assert [(python_of(r), r.as_of, r.pypi) for r in requests] == [
        ("3.8", day, ["a==1", "c==1", "b==2"]),
        ("3.8", day, ["a==1", "c", "b==2"]),
    ]


def test_only_an_exact_version_is_a_pin():
    texts = ["My_Lib[x]==1.0", "a==1.*", "a>=1", "/wheels/a-1.0+g1-py3-none-any.whl"]
    assert list(map(exact_pin, texts)) == [("my-lib", "1.0"), None, None, None]


def test_an_index_without_dates_is_not_asked_for_one():
    assert {request.as_of for request in plan("a", "1", any_python(None), Request())} == {None}


@pytest.mark.parametrize(
    ("pythons", "words"), [({}, "--from-source"), ({"3.9": None}, "only for 3.9")]
)
def test_a_release_without_a_fitting_wheel_says_so(pythons, words):
    with pytest.raises(BuildError, match=words):
        plan("a", "1", pythons, Request(), python="3.12")


@pytest.mark.slow("four installs")
def test_with_resolves_as_of_the_release_that_it_names(tmp_path, monkeypatch):
    index = PackageIndex()
    index.publish("base", "1.0", "2020-01-01", code="print(1)")
    index.publish("base", "2.0", "2024-01-01", code="print(2)")
    index.publish("top", "1.0", "2021-01-01", needs=["base"])
    index.publish("late", "1.0", "2025-01-01")
    index.publish("needy", "1.0", "2025-01-01", needs=["base>1"])
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)

    def base(*requirements, as_of=None):
        with Interpreter(None, requirements, as_of).executable(Cache(tmp_path)) as python:
            return int(subprocess.check_output([python, "-c", "import base"]))

    assert base("late==1.0", "top==1.0") == 1
    assert base("top==1.0", "needy==1.0") == base("top") == 2
    assert base("top==1.0", as_of=datetime.date(2024, 6, 1)) == 2
    index.close()
