"""Files as people save them give the same versions as clean ones."""

from pathlib import Path

import pytest

from leakbench.errors import LeakbenchError
from leakbench.tasks.audit.pythons import pythons_of
from leakbench.tasks.audit.sources import read_inventory
from leakbench.tasks.audit.text import MAX_BYTES, MAX_REQUIREMENTS

CLEAN = "numpy==2.4.0\nscikit-learn==1.9.0\n"
VERSIONS = [("numpy", "2.4.0"), ("scikit-learn", "1.9.0")]
HASH = "sha256:" + "a" * 64

UV = f"""version = 1
requires-python = "==3.12.*"
[[package]]
name = "app"
version = "0.1"
source = {{ editable = "." }}
[[package]]
name = "numpy"
version = "2.4.0"
source = {{ registry = "https://index.example/simple" }}
wheels = [
    {{ url = "https://index.example/a.whl", hash = "{HASH}" }},
]
[[package]]
name = "scikit-learn"
version = "1.9.0"
source = {{ registry = "https://index.example/simple" }}
[[package]]
name = "fork"
version = "1"
source = {{ git = "https://git.example/fork" }}
"""
POETRY = f"""[[package]]
name = "numpy"
version = "2.4.0"
files = [
    {{file = "a.whl", hash = "{HASH}"}},
]
[[package]]
name = "Scikit_Learn"
version = "1.9.0"
groups = ["main"]
markers = {{main = 'python_version >= "3.9"'}}
[[package]]
name = "fork"
version = "1"
[package.source]
type = "git"
[metadata]
lock-version = "2.1"
python-versions = ">=3.12,<3.13"
"""
PYLOCK = f"""lock-version = "1.0"
requires-python = "==3.12.4"
[[packages]]
name = "numpy"
version = "2.4.0"
wheels = [{{ name = "a.whl", hashes = {{ sha256 = "{HASH}" }} }}]
[[packages]]
name = "scikit-learn"
version = "1.9.0"
[[packages]]
name = "fork"
vcs = {{ type = "git", commit-id = "abc" }}
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, encoding="utf-8"):
    Path("input").write_bytes(text.encode(encoding))
    return read_inventory(Path("input"))


def versions(inventory):
    return sorted((entry.name, str(entry.public)) for entry in inventory.entries)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", [CLEAN, UV], ids=["requirements", "uv"])
def test_encodings_and_line_ends(text, encoding, ending):
    assert versions(read(f"# café\n{text}".replace("\n", ending), encoding)) == VERSIONS


@pytest.mark.parametrize(
    "line",
    [
        "  Scikit_Learn == 1.9.0  # why",
        "SCIKIT.LEARN[docs,tests]===1.9.0",
        "scikit-learn (==v1.9.0)",
        "scikit-learn==1.9.0+mkl",
        "scikit-learn>=1,==1.9.0",
        "scikit-learn\xa0==1.9.0",
        "\x1b[1mscikit-learn\x1b[0m==1.9.0",
        "\ufeffscikit-learn==1.9.0",
        f"scikit-learn==1.9.0 ; os_name != 'nt' \\\n    --hash={HASH} \\\n    --hash {HASH}",
        "# a comment that ends in \\\nscikit-learn==1.9.0",
        "--index-url https://index.example\n--pre\nscikit-learn==1.9.0 \\",
    ],
)
def test_spellings_of_a_line(line):
    inventory = read(f"numpy==2.4.0\n{line}")
    assert (versions(inventory), inventory.unchecked) == (VERSIONS, [])


@pytest.mark.parametrize(
    "line",
    [
        "pandas=1.3.5",
        "pandas 1.3.5",
        "pandas===banana",
        "pandas @ https://me:secret@files.example/pandas.whl",
        "-e ../pandas",
        "-r missing.txt",
        "-r https://files.example/more.txt",
        "--unheard-of",
        "pandas==1;" + "(" * 1500,
    ],
    ids=lambda line: line[:30],
)
def test_what_names_no_release_is_listed(line):
    inventory = read(f"{CLEAN}{line}\n")
    (listed,) = inventory.unchecked
    assert (versions(inventory), listed.source) == (VERSIONS, "input:3")
    assert "secret" not in listed.text


@pytest.mark.parametrize("line", ["-r sub/a.txt", "-rsub\\a.txt", '--requirement="sub/a.txt"'])
def test_includes_are_relative_to_their_file_and_read_once(line):
    Path("sub").mkdir()
    Path("sub/a.txt").write_text("-r b.txt\n", encoding="utf-16")
    Path("sub/b.txt").write_text(CLEAN)
    assert versions(read(f"{line}\n-r sub/b.txt\n")) == VERSIONS


def test_a_constraint_pins_only_what_is_required():
    Path("limits.txt").write_text(CLEAN)
    inventory = read("-c limits.txt\nNumPy>=2\n")
    assert versions(inventory) == VERSIONS[:1]


@pytest.mark.parametrize("text", [UV, POETRY, PYLOCK], ids=["uv", "poetry", "pylock"])
def test_locks_are_known_by_their_content(text):
    inventory = read(text)
    assert versions(inventory) == VERSIONS
    assert [item.text for item in inventory.unchecked] == ["fork"]
    assert list(map(str, pythons_of(inventory))) == ["3.12"]


def test_an_environments_folder():
    for name, version in VERSIONS:
        info = Path(f"env/lib/python3.12/site-packages/{name}-{version}.dist-info")
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n\nVersion: 0\n")
    (info.parent / "broken-1.dist-info").mkdir()
    Path("env/pyvenv.cfg").write_text("home = /usr/bin\nversion_info = 3.12.3\n")
    inventory = read_inventory(Path("env"))
    assert [entry.version for entry in inventory.python_entries] == ["3.12.3"]
    assert (versions(inventory), len(inventory.unchecked)) == (VERSIONS, 1)
    assert list(map(str, pythons_of(inventory))) == ["3.12"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("-r other\n", "input -> other -> input"),
        ("#" * (MAX_BYTES + 1), "at most 10 MB"),
        ("-r big\n" + "#" * (MAX_BYTES // 2), "at most 10 MB"),
        ("--pre\n" * (MAX_REQUIREMENTS + 1), "at most 10,000"),
        ("abc\0def", "not text"),
        ("[package]\nname = 'a crate'\n", "not a list of packages"),
        ('{"default": {}}', "is JSON"),
        (UV[:-10], "not valid TOML"),
        ('lock-version = "2.0"\n', "upgrade"),
    ],
    ids=["loop", "big", "big-in-all", "long", "binary", "cargo", "json", "cut", "future"],
)
def test_refusals(text, words):
    Path("other").write_text("-r input\n")
    Path("big").write_text("#" * (MAX_BYTES // 2))
    with pytest.raises(LeakbenchError, match=words):
        read(text)
