"""audit sees what an environment can import, and runs none of it."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from auditing import BAD, CLEAN, FOUND, OPEN, audited, code, write

__all__ = ["audited", "code"]

SITE = "lib/python3.11/site-packages"
LEAKS, FIXED = "1.3.5", "2.2.0"


def install(folder, version, name="pandas", **files):
    info = f"{folder}/{name}-{version}.dist-info"
    for file, text in {"METADATA": f"Name: {name}\nVersion: {version}\n", **files}.items():
        write(f"{info}/{file}", text)
    write(f"{folder}/{name}/__init__.py", f"print({version!r})")


@pytest.fixture
def env(audited):
    """Gives a function that makes one. Its base is the folder `base`."""

    def make(shared=False):
        home = Path("base/bin").absolute()
        settings = f"home = {home}\nversion = 3.11.9\ninclude-system-site-packages = {shared}\n"
        write("env/pyvenv.cfg", settings)
        install(f"env/{SITE}", "1.16.0", "six")
        return "env"

    return make


@pytest.mark.parametrize(
    ("text", "alone", "beside_a_fixed_one"),
    [
        ("{}\n", FOUND, CLEAN),
        ("# why\n\n/no/such/folder\n../../../../other  \r\n", FOUND, CLEAN),
        ("import site; site.addsitedir('{}')", FOUND, CLEAN),
        ("import sys; sys.path.append('{}')", FOUND, CLEAN),
        ("import sys; sys.path.insert(0, '{}')", FOUND, FOUND),
        ("import sys; sys.__plen = 0\n{}\nimport sys; sys.__egginsert = sys.__plen", FOUND, FOUND),
        ("import os, sys; sys.path.insert(0, os.environ['A'])", OPEN, OPEN),
        ("import os; os.mkdir('ran')", CLEAN, CLEAN),
    ],
)
def test_a_pth_file(code, env, text, alone, beside_a_fixed_one):
    install("other", LEAKS)
    write(f"env/{SITE}/a.pth", text.format(Path("other").absolute()))
    assert code(env()) == alone
    install(f"env/{SITE}", FIXED)
    assert code("env") == beside_a_fixed_one
    assert not Path("ran").exists()


def test_the_version_is_the_one_that_python_imports(audited):
    venv.create("real")
    site = f"real/lib/python3.{sys.version_info.minor}/site-packages"
    for name, version in {"b": "1.1.0", "a": "1.2.0", "c": "1.3.0"}.items():
        install(name, version)
        write(f"{site}/{name}.pth", str(Path(name).absolute()))
    imported = subprocess.check_output(["real/bin/python", "-Ic", "import pandas"], text=True)
    assert [
        f.version for f in audited("real").findings if f.package == "pandas"
    ] == imported.split()


@pytest.mark.parametrize(
    "folder",
    [
        f"base/{SITE}",
        "base/lib64/python3.11/site-packages",
        "base/lib/python3/dist-packages",
        f"user/{SITE}",
    ],
)
def test_system_packages_count_where_they_are_shared(code, env, folder):
    write("base/lib/python3.11/os.py")
    install(folder, LEAKS)
    assert (code(env()), code(env(shared=True))) == (CLEAN, FOUND)
    install(f"env/{SITE}", FIXED)
    assert code("env") == CLEAN


def test_a_missing_base_is_no_answer_where_it_is_shared(code, env):
    assert (code(env()), code(env(shared=True))) == (CLEAN, OPEN)


def test_lib64_counts_and_an_older_pythons_packages_do_not(code, env):
    install("env/lib/python3.9/site-packages", LEAKS)
    assert code(env()) == CLEAN
    install("env/lib64/python3.11/site-packages", LEAKS)
    assert code("env") == FOUND


def test_two_versions_in_one_folder_both_count(code, env):
    install(f"env/{SITE}", FIXED)
    write(f"env/{SITE}/~andas-{LEAKS}.dist-info/METADATA", f"Name: pandas\nVersion: {LEAKS}")
    assert code(env()) == CLEAN
    install(f"env/{SITE}", LEAKS)
    assert code("env") == FOUND


@pytest.mark.parametrize(
    ("url", "installer", "expected"),
    [
        ("file:///code/pandas", "pip", OPEN),
        ("https://git.example/pandas", "uv", OPEN),
        (f"file:///wheels/pandas-{FIXED}-py3-none-any.whl", "pip", CLEAN),
        ("file:///build/work", "conda", CLEAN),
    ],
)
def test_an_install_from_source_is_no_release(code, env, url, installer, expected):
    files = {"direct_url.json": json.dumps({"url": url}), "INSTALLER": installer}
    install(f"env/{SITE}", FIXED, **files)
    assert code(env()) == expected


@pytest.mark.parametrize(("version", "expected"), [(LEAKS, FOUND), (FIXED, OPEN)])
def test_an_egg_link(code, env, version, expected):
    write("code/pandas.egg-info/PKG-INFO", f"Name: pandas\nVersion: {version}")
    write(f"env/{SITE}/pandas.egg-link", f"{Path('code').absolute()}\n.")
    assert code(env()) == expected


@pytest.mark.parametrize(("module", "expected"), [("sklearn", OPEN), ("mine", CLEAN)])
def test_a_package_without_metadata(code, env, module, expected):
    write(f"code/{module}/__init__.py")
    write(f"env/{SITE}/a.pth", str(Path("code").absolute()))
    assert code(env(), strict=True) == expected


def test_unreadable_metadata_is_bad_input_and_an_old_encoding_is_not(code, env):
    file = Path(write(f"env/{SITE}/a-1.dist-info/METADATA"))
    assert code(env()) == BAD
    file.write_bytes("Name: a\nVersion: 1\nAuthor: René".encode("latin-1"))
    assert code("env") == CLEAN


@pytest.mark.parametrize(("version", "expected"), [(LEAKS, FOUND), (FIXED, CLEAN)])
def test_a_conda_package_needs_no_python_metadata(code, version, expected):
    for record in ("python-3.11.9-h0_cpython", f"pandas-{version}-py311_0", "jpeg-9e-h0_0"):
        write(f"conda/conda-meta/{record}.json", "{}")
    write(f"conda/{SITE}/pandas/__init__.py")
    assert code("conda", strict=True) == expected


def test_a_conda_environment_sees_the_users_packages(code, monkeypatch):
    install(f"conda/{SITE}", FIXED)
    install(f"user/{SITE}", LEAKS)
    assert code("conda") == FOUND
    monkeypatch.setenv("PYTHONNOUSERSITE", "1")
    assert code("conda") == CLEAN


def test_the_patch_release_of_python_comes_from_its_base(audited):
    write("env/pyvenv.cfg", f"home = {Path('base/bin').absolute()}\nversion_info = 3.12")
    install("env/lib/python3.12/site-packages", "1.16.0", "six")
    write("base/lib/python3.12/os.py")
    write("base/include/python3.12/patchlevel.h", '#define PY_VERSION      "3.12.1"')
    assert [(f.package, f.version) for f in audited("env").findings] == [("python", "3.12.1")]


@pytest.mark.parametrize(
    ("prefix", "site", "users"),
    [
        ("Python311", "Lib/site-packages", "roaming/Python/Python311/site-packages"),
        ("Python.framework/Versions/3.11", SITE, "Library/Python/3.11/lib/python/site-packages"),
    ],
    ids=["Windows", "macOS"],
)
def test_the_user_site_is_where_that_system_has_it(code, monkeypatch, prefix, site, users):
    monkeypatch.delenv("PYTHONUSERBASE")
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.setenv("APPDATA", str(Path("roaming").absolute()))
    install(f"{prefix}/{site}", FIXED)
    write(f"{prefix}/include/patchlevel.h", '#define PY_VERSION "3.11.9"')
    install(users.replace("11", "10"), LEAKS)
    assert code(prefix) == CLEAN
    install(users, LEAKS)
    assert code(prefix) == FOUND
