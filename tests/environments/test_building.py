"""Commits and source archives, built with the tools of their day."""

import hashlib
import shutil
import subprocess
import zipfile
from datetime import date

import extension
import pytest
from library import BACKEND, CLEAN, LEAKY, PYPROJECT, Library
from msgspec.structs import replace
from package_index import PackageIndex
from support import TOY

from leakbench.catalog.commits import CommitCase, commit_lock
from leakbench.catalog.conda_names import name_of
from leakbench.catalog.lock import Build, read_lock, write_lock
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.builds.locking import lock_release
from leakbench.environments.builds.source import commit_wheels
from leakbench.environments.builds.source.archives import first_build
from leakbench.environments.builds.source.build_settings import from_options
from leakbench.environments.builds.source.git import Repository
from leakbench.environments.builds.source.source_tree import find_project
from leakbench.environments.cache import Cache
from leakbench.environments.indexes import conda
from leakbench.environments.indexes.releases import Release, list_releases
from leakbench.errors import BuildError, LeakbenchError
from leakbench.progress import SILENT

pytestmark = pytest.mark.network("fetches compilers and interpreters")

TOY_LOCK = read_lock(TOY / "locks/2.7.0.toml")
WORKLOAD = "import gadget\ndef setup(): pass\ndef step(_): gadget.work()\n"


@pytest.fixture
def index(project, monkeypatch):
    index = PackageIndex()
    index.publish("helper", "1", "2022-06-01")
    index.publish("generator", "1", "2022-06-01", code="LINE = 'kept.append(bytes(2000))'")
    index.publish("generator", "2", "2022-08-01", code="LINE = 'pass'")
    project.env["UV_DEFAULT_INDEX"] = index.url
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    yield index
    index.close()


@pytest.fixture
def python():
    with environment(replace(TOY_LOCK, pypi=[]), Cache()) as prefix:
        yield prefix / "bin/python"


def test_releases_without_wheels_are_pinned_by_hash_and_bisected(project, index):
    index.publish_archive(
        "gadget", "1.0", "2022-07-01", extension.archive("1.0", extension.LEAKING)
    )
    index.publish_archive("gadget", "1.1", "2022-09-01", extension.archive("1.1", extension.FIXED))
    (project.folder / "leak.py").write_text(WORKLOAD)
    project.leakbench("new", "gadget", "--workload=leak.py", "--steps=1000")
    locks = project.folder / "cases/gadget/locks"
    project.env["CC"] = "false"  # the machine's compiler plays no part
    said = project.leakbench("pin", "gadget", "1.0", "--build-env=A=b").stdout
    assert "built from its source archive, with gcc 11." in said
    lock = read_lock(locks / "1.0.toml")
    (locked,) = lock.sources
    assert locked.sha256 == hashlib.sha256(index.files["gadget-1.0.tar.gz"]).hexdigest()
    assert (locked.tools.versions()["generator"], locked.env) == ("1", {"A": "b"})
    assert {name: lock.versions()[name] for name in ("gadget", "helper")} == {
        "gadget": "1.0",
        "helper": "1",
    }
    assert "127.0.0.1" not in (locks / "1.0.toml").read_text()

    # As on another machine: only the lock says how to build it.
    moved = replace(lock, sources=[replace(locked, env={"A": project.folder.name})])
    assert moved.digest() != lock.digest()
    write_lock(locks / "1.0.toml", moved)
    assert (
        project.json("bisect", "gadget", "1.0..1.1", "--package=gadget")["first_changed"] == "1.1"
    )

    with (
        pytest.raises(BuildError, match="does not have the hash"),
        environment(replace(lock, sources=[replace(locked, sha256="0" * 64)]), Cache()),
    ):
        pass


def test_an_archive_that_is_not_the_listed_one_or_leaves_its_folder_is_refused(index, python):
    index.publish_archive("swapped", "1", "2022-07-01", {"setup.py": ""})
    index.files["swapped-1.tar.gz"] += b"\0"
    index.publish_archive("climbing", "1", "2022-07-01", {"../../outside": ""})
    for name, words in (("swapped", "does not have the hash"), ("climbing", "cannot be unpacked")):
        wheel = first_build(list_releases(name)[0], Build(), python, Cache(), SILENT)
        with pytest.raises(BuildError, match=words), wheel:
            pass


@pytest.mark.quick
def test_only_a_release_with_no_wheel_for_any_python_3_is_built_unasked(index):
    for version, tag in enumerate(["cp39-cp39-win_amd64", "cp37-cp37m-manylinux1_x86_64"]):
        index.publish("a", str(version), "2020-01-01", tag=tag)
        index.publish("a", str(version), "2020-01-01", tag=None)
    index.publish("a", "2", "2020-01-01", tag="cp39-cp39-win_amd64")
    assert [release.lockable for release in list_releases("a")] == [True, False, False]
    assert [release.source_only for release in list_releases("a")] == [True, False, False]


def test_a_commit_in_a_subfolder_gets_its_native_library_and_the_tools_of_its_day(tmp_path, python):
    library = Library(tmp_path / "library")
    library.day = "2022-07-01"
    library.commit("Bind", {"python/setup.py": extension.SETUP, "gadget.in": extension.TELLING})
    library.commit("Add the C library", {"core.c": ""})
    settings = Build(conda=["yaml"], env={"CHOSEN": "7"}, before="cp ../gadget.in gadget.c")
    repository = Repository(str(library.folder), Cache())
    commit = repository.commit("main")
    with commit_wheels.built(
        repository, commit, settings, python, Cache(), SILENT, "gadget"
    ) as built:
        zipfile.ZipFile(built.wheel).extractall(tmp_path)
        code = "import gadget; print(*gadget.work(), open('/proc/self/maps').read())"
        told = subprocess.check_output([python, "-c", code], cwd=tmp_path, env={}, text=True)
    tools = built.tools.versions()
    assert told.split()[:3] == ["11", tools["yaml"], "7"]
    assert all(str(Cache().root) in line for line in told.splitlines() if "libyaml" in line)
    assert tools["setuptools"] == "62.6.0"


def test_conda_forge_tells_which_native_libraries_a_package_needs():
    specs = conda.libraries_of("h5py", date(2021, 10, 1), Cache(), SILENT)
    assert list(map(name_of, specs)) == ["hdf5"]


def generated(requirement):
    """The library's code comes from `generator`, as a Cython module's does."""
    generate = "import generator\ncode = open('tz.in').read().format(generator.LINE)\n"
    return {
        "pyproject.toml": PYPROJECT.replace("[]", f'["{requirement}"]'),
        "backend.py": f"{generate}open('dateutil/tz.py', 'w').write(code)\n{BACKEND}",
        "tz.in": LEAKY["dateutil/tz.py"].replace("kept.append(bytes(2000))", "{}"),
    }


@pytest.mark.parametrize(
    ("declared", "settings", "used"),
    [
        ("generator<2", Build(requires=["generator==2"]), "2"),
        ("generator", Build(as_of=date(2022, 9, 1)), "2"),
        ("generator==0.5", Build(), "1"),  # which has no wheel
    ],
)
def test_which_build_requirement_is_used(tmp_path, index, python, declared, settings, used):
    index.publish("generator", "0.5", "2022-01-01", tag=None)
    library = Library(tmp_path / "library")
    library.day = "2022-07-01"
    library.commit("Generate", generated(declared))
    repository = Repository(str(library.folder), Cache())
    with commit_wheels.built(
        repository, repository.commit("main"), settings, python, Cache(), SILENT
    ) as built:
        assert built.tools.versions() == {"generator": used}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"backend.py": "import absent"}, "No module named 'absent'"),
        ({"pyproject.toml": PYPROJECT.replace('"."', '".."')}, "inside source tree"),
    ],
)
def test_a_backend_that_cannot_be_loaded_is_a_failed_build(tmp_path, python, files, words):
    library = Library(tmp_path / "library")
    library.commit("Break it", files)
    repository = Repository(str(library.folder), Cache())
    with (
        pytest.raises(BuildError, match=f"backend cannot be loaded: .*{words}"),
        commit_wheels.built(
            repository, repository.commit("main"), Build(), python, Cache(), SILENT
        ),
    ):
        pass


def test_a_version_that_installers_refuse_is_mended(project):
    library = Library(project.folder / "library")
    library.commit("Number it", {"backend.py": BACKEND.replace("-1.0", "-1.0.dev0.post0.dev3")})
    repository = Repository(str(library.folder), Cache())
    lock = commit_lock(
        TOY_LOCK, "python-dateutil", repository.source, repository.commit("main"), Build()
    )
    with environment(lock, Cache()) as prefix:
        (info,) = prefix.glob("lib/*/site-packages/python_dateutil-*")
        assert "Version: 1.0+dev0.post0.dev3\n" in (info / "METADATA").read_text()


def test_a_change_that_newer_tools_make_is_not_blamed_on_a_commit(project, index):
    # The toy's own wheels come from the real index.
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("UV_DEFAULT_INDEX")
        with environment(
            replace(TOY_LOCK, pypi=[w for w in TOY_LOCK.pypi if w.name == "six"]), Cache()
        ):
            pass
    library = Library(project.folder / "library")
    library.day = "2022-07-01"
    old = library.commit("Generate", generated("generator"))
    library.day = "2022-09-01"
    bystander = library.commit("Mend a typo")
    fix = library.commit("Require the new generator (#7)", generated("generator>=2"))

    def bisect(new, *more, code=0):
        arguments = ["toy@2.7.0", f"{old}..{new}", "--repo=library", *more]
        return project.json("bisect", *arguments, code=code)

    project.edit("case.toml", "steps =", 'fixed_by = "https://git.example/pull/7"\nsteps =')
    found = bisect(fix, "--record")
    assert (found["first_changed"], found["tools_changed"]) == (fix, ["generator"])
    assert (found["first_search"]["version"], found["first_search"]["held"]) == (
        bystander,
        "2022-07-01",
    )
    (recorded,) = project.json("show", "toy")["cases"][0]["commits"]
    assert (recorded["commit"], recorded["change"]) == (fix, "fixed")
    assert recorded["link"] == "https://git.example/pull/7"
    assert str(library.folder) not in (project.case / "locks/commits.json").read_text()

    found = bisect(bystander, code=3)
    assert (found["outcome"], found["candidates"]) == ("build-tools", [])
    assert found["first_search"]["tools_changed"] == ["generator"]


def test_a_build_that_disagrees_with_the_released_wheel_is_named(project):
    library = Library(project.folder / "library")
    library.git("tag", "v2.7.0")  # whose wheel leaks
    library.commit("Change nothing", CLEAN)
    arguments = ["bisect", "toy", "v2.7.0..main", "--repo=library"]
    (found,) = project.json(*arguments, code=3)["disagreements"]
    assert (found["wheel"]["version"], found["wheel"]["present"]) == ("2.7.0", True)
    assert (found["source"]["version"], found["source"]["present"]) == (library.first, False)
    said = project.leakbench(*arguments, code=3).stdout
    assert "disagrees with the released wheel of 2.7.0" in said
    assert "wider" not in said


@pytest.mark.quick
def test_commits_toml_keeps_the_settings_over_those_of_the_pin(project):
    Library(project.folder / "library")
    project.edit(
        "locks/2.7.0.toml", "[request]", '[request]\nbuild = { conda = ["yaml"], subdir = "a" }'
    )
    assert read_lock(project.case / "locks/2.7.0.toml").digest() == TOY_LOCK.digest()
    flags = ["--subdir=b/", "--build-as-of=2022-01-01"]
    project.leakbench("init", ".", "--case=toy@2.7.0", "--repo=library", *flags)
    case = CommitCase(project.folder / "cases/toy-commits")
    assert case.build == Build(conda=["yaml"], subdir="b", as_of=date(2022, 1, 1))
    project.edit("locks/2.7.0.toml", '"a"', '"a/../.."')
    with pytest.raises(LeakbenchError, match=r"request\.build\.subdir"):
        read_lock(project.case / "locks/2.7.0.toml")


@pytest.mark.quick
@pytest.mark.parametrize(
    "wrong",
    [
        {"conda": ["a/b::c"]},
        {"requires": ["a b"]},
        {"env": ["A"]},
        {"subdir": "a/../.."},
        {"subdir": "/a"},
    ],
)
def test_bad_settings(wrong):
    empty = {"conda": [], "requires": [], "env": [], "before": None, "as_of": None, "subdir": None}
    with pytest.raises(LeakbenchError, match="--"):
        from_options(**empty | wrong)


def tree(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.quick
def test_the_project_is_found_by_its_name_or_as_the_only_one(tmp_path):
    tree(tmp_path, {"pyproject.toml": "[tool.ruff]", "py/setup.py": "setup(name='My_Lib')"})
    tree(tmp_path, {"examples/a/setup.py": "setup()"})
    assert find_project(tmp_path, "", None).folder == tmp_path / "py"
    tree(tmp_path, {"other/pyproject.toml": '[project]\nname = "other"'})
    assert find_project(tmp_path, "", "my-lib").folder == tmp_path / "py"
    assert find_project(tmp_path, "other", None).name == "other"
    with pytest.raises(BuildError, match=r"other, py\. Choose one with --subdir"):
        find_project(tmp_path, "", None)
    with pytest.raises(BuildError, match="in the folder 'examples'"):
        find_project(tmp_path, "examples", None)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("files", "added", "translated"),
    [
        ({"setup.py": "import numpy", "tests/a.c": ""}, [], []),
        ({"setup.py": "import numpy", "a.c": "", "a.pyx": ""}, ["numpy"], []),
        ({"setup.py": "from Cython.Build import cythonize", "a.pyx": ""}, ["cython"], []),
        (
            {"setup.py": "Extension('a', ['a.cpp'])", "a.pyx": "", "b.pyx": ""},
            ["cython"],
            ["a.cpp"],
        ),
    ],
)
def test_what_older_projects_take_for_granted_is_supplied(tmp_path, files, added, translated):
    project = find_project(tree(tmp_path, files), "", None)
    assert set(project.requirements()) == {"setuptools", "wheel", *added}
    assert [output.name for _, output in project.left_to_translate()] == translated


def test_a_pins_version_can_be_the_interpreters(project):
    workload = TOY.parents[1] / "workloads/public-reports/cpython-pathlib-intern/workload.py"
    shutil.copy(workload, project.folder / "w.py")
    project.leakbench("new", "interned", "--package=python", "--workload=w.py", "--steps=20000")
    project.leakbench("pin", "interned", "3.12.3", "3.13.0")
    locks = [read_lock(path) for path in sorted(project.folder.glob("cases/interned/locks/*"))]
    assert [lock.versions()["python"] for lock in locks] == ["3.12.3", "3.13.0"]
    assert [lock.released.year for lock in locks] == [2024, 2024]
    project.leakbench("run", "interned")
    (shown,) = project.json("show", "interned")["cases"]
    assert shown["affected"] == [{"introduced": None, "fixed": "3.13.0"}]
    release = Release("python", "3.12.4", None, pythons={"3.12": None})
    with pytest.raises(LeakbenchError, match="leave --python out"):
        lock_release(release, Cache(), python="3.11")
