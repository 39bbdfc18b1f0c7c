"""Each tool's files and listings give the same versions, known by their content alone."""

import json
import subprocess
from pathlib import Path

import pytest
from support import BIN

from leakbench.errors import LeakbenchError
from leakbench.tasks.audit.pythons import pythons_of
from leakbench.tasks.audit.sources import read_inventory

CHANNEL = "https://conda.example/conda-forge/linux-64"
MSGPACK = f"{CHANNEL}/msgpack-python-1.0.7-py312h8572e83_0.conda"
PYTHON = f"{CHANNEL}/python-3.12.3-hab00c5b_0_cpython.tar.bz2"
WHEEL = "https://files.example/Scikit_Learn-1.9.0-cp312-cp312-linux_x86_64.whl"
ROWS = [
    ("jpeg", "9e", "h166bdaf_2", "conda-forge"),
    ("msgpack-python", "1.0.7", "py312h8572e83_0", "conda-forge"),
    ("python", "3.12.3", "hab00c5b_0_cpython", "conda-forge"),
    ("scikit-learn", "1.9.0", "pypi_0", "pypi"),
]
RECORDS = [dict(zip(("name", "version", "build_string", "channel"), r, strict=True)) for r in ROWS]
CONDA = "# This file may be used to create an environment using:\n# $ conda create --name <env>\n"
MAMBA = 'List of packages in environment: "/opt/env"\n\n'
PIP = [{"name": "msgpack", "version": "1.0.7"}, {"name": "Scikit_Learn", "version": "1.9.0"}]


def rows(pattern):
    return "".join(pattern.format(*row) + "\n" for row in ROWS)


PIXI = f"""version: 6
environments:
  default:
    packages:
      linux-64:
      - conda: {MSGPACK}
      - conda: {PYTHON}
      - pypi: {WHEEL}
      - pypi: ./
packages:
- conda: {MSGPACK}
  depends:
  - python >=3.12,<3.13.0a0
- conda: {PYTHON}
- pypi: {WHEEL}
  name: scikit-learn
  version: 1.9.0
- pypi: ./
  name: app
  version: '0.1'
"""
# These say that Python is 3.12.
WITH_PYTHON = {
    "conda list": "# packages in environment at /opt/env:\n#\n# Name  Version  Build  Channel\n"
    + rows("{:20} {:10} {:20} {}"),
    "conda list, no heading": rows("{} {} {}"),
    "conda list --fields": "# packages in environment at /e:\n# Version  Name\n" + rows("{1} {0}"),
    "conda list --export": CONDA + rows("{}={}={}"),
    "conda list --export, no heading": rows("{}={}={}"),
    "conda list --canonical": rows("{3}/linux-64::{0}-{1}-{2}"),
    "conda list --json": json.dumps(RECORDS, indent=2),
    "conda export": CONDA + rows("{3}::{0}=={1}={2}"),
    "conda-lock, explicit": f"@EXPLICIT\n{MSGPACK}#f668\n{PYTHON}\n"
    f"# pip scikit-learn @ {WHEEL}#sha256=ab\n",
    "conda --file": "python=3.12\nmsgpack-python=1.0.7\nscikit-learn==1.9.0\n",
    "micromamba list": f"{MAMBA}  Name  Version  Build  Channel\n{'─' * 40}\n"
    + rows("  {}  {}  {}  {}  "),
    "micromamba list --export": MAMBA + rows("{}={}={}"),
    "micromamba list --json": json.dumps({"log_history": [], "packages": RECORDS}),
    "pixi list": "Package  Version  Build  Size  Kind  Source\n" + rows("{} {} {} 2 KiB conda {}"),
    "environment.yml": """name: app
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12  # why
  - conda-forge::msgpack-python=1.0.7=py312h8572e83_0
  - pip
  - pip:
      - --extra-index-url https://index.example
      - "scikit-learn[docs]==1.9.0"
""",
    "environment.yml, as JSON": json.dumps(
        {
            "dependencies": [
                "python 3.12.*",
                "msgpack-python 1.0.7",
                {"pip": ["scikit-learn==1.9.0"]},
            ]
        }
    ),
    "pixi.lock": PIXI,
    "pixi.lock, version 5": f"""version: 5
packages:
- {{kind: conda, name: msgpack-python, version: 1.0.7, build: py312h8572e83_0, url: '{MSGPACK}'}}
- {{kind: conda, name: python, version: 3.12.3, url: '{PYTHON}'}}
- {{kind: pypi, name: scikit-learn, version: 1.9.0, url: '{WHEEL}'}}
""",
    "conda-lock.yml": f"""version: 1
metadata:
  platforms: [linux-64]
package:
- {{name: msgpack-python, version: 1.0.7, manager: conda, url: '{MSGPACK}'}}
- {{name: python, version: 3.12.3, manager: conda, url: '{PYTHON}'}}
- {{name: scikit-learn, version: 1.9.0, manager: pip, url: '{WHEEL}'}}
""",
    "pixi.toml": """[workspace]
[dependencies]
python = "3.12.*"
[feature.fast.target.linux-64.dependencies]
msgpack-python = { version = "==1.0.7", channel = "conda-forge" }
[pypi-dependencies]
scikit-learn = "==1.9.0"
""",
    "pyproject.toml": """[build-system]
requires = ["numpy==2.4.0"]
[project]
name = "app"
requires-python = "~=3.12.0"
dependencies = ["msgpack==1.0.7"]
[project.optional-dependencies]
all = ["app[fit]", "msgpack>=1"]
fit = ["scikit-learn==1.9.0; os_name != 'nt'"]
""",
    "dependency groups": """[project]
requires-python = ">=3.12,<3.13"
[dependency-groups]
test = ["msgpack==1.0.7"]
dev = [{ include-group = "test" }, "scikit-learn"]
[tool.uv]
constraint-dependencies = ["scikit-learn==1.9.0", "numpy==2.4.0"]
""",
    "Poetry": """[tool.poetry.dependencies]
python = "~3.12"
msgpack = "1.0.7"
[tool.poetry.group.fit.dependencies]
Scikit_Learn = [{ version = "==1.9.0", python = "^3.10", platform = "linux" }]
""",
    "Pipfile": '[packages]\nmsgpack = "==1.0.7"\n[dev-packages]\n'
    'scikit-learn = {version = "==1.9.0"}\n[requires]\npython_version = "3.12"\n',
    "Pipfile.lock": json.dumps(
        {
            "_meta": {"requires": {"python_version": "3.12"}},
            "default": {"msgpack": {"hashes": [], "version": "==1.0.7"}, "app": {"path": "."}},
            "docs": {"scikit-learn": {"version": "==1.9.0", "markers": "os_name != 'nt'"}},
        }
    ),
    "pdm.lock": """[metadata]
lock_version = "4.5.0"
[[metadata.targets]]
requires_python = "==3.12.*"
[[package]]
name = "msgpack"
version = "1.0.7"
[[package]]
name = "scikit-learn"
version = "1.9.0"
dependencies = ["colorama; os_name == 'nt'"]
""",
    "pip inspect": json.dumps(
        {
            "installed": [{"metadata": package} for package in PIP],
            "environment": {"python_full_version": "3.12.3"},
        }
    ),
    "uv pip list": "Using Python 3.12.3 environment at: e\nPackage Version\n--- ---\n"
    "msgpack 1.0.7\nscikit-learn 1.9.0\n",
}
WITHOUT_PYTHON = {
    "pip list": "Package Version Editable project location\n------- ------- ---\n"
    "msgpack 1.0.7\nScikit_Learn 1.9.0 /my code\n\n[notice] A new release of pip is available\n",
    "pip list --outdated": "Package Version Latest Type\n--- --- --- ---\n"
    "msgpack 1.0.7 1.1.2 wheel\nscikit-learn 1.9.0 1.9.1 wheel\n",
    "pip list, no heading": "msgpack      1.0.7\nscikit-learn 1.9.0\n",
    "pip list --format=json": json.dumps(PIP) + "\n[notice] A new release of pip is available\n",
    "poetry show": "msgpack (!) 1.0.7 MessagePack serializer\nscikit-learn 1.9.0 Learning\n",
    "requirements under a heading": "# Name Version\nmsgpack==1.0.7\nscikit-learn==1.9.0\n",
}
VERSIONS = {"msgpack==1.0.7", "scikit-learn==1.9.0"}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, encoding="utf-8"):
    Path("input").write_bytes(text.encode(encoding))
    return read_inventory(Path("input"))


def versions(inventory):
    return {entry.unchecked("").text for entry in inventory.entries if entry.name != "python"}


@pytest.mark.parametrize("name", WITH_PYTHON | WITHOUT_PYTHON)
def test_every_format_gives_the_same_versions(name):
    text = (WITH_PYTHON | WITHOUT_PYTHON)[name]
    for inventory in (read(text), read(text.replace("\n", "\r\n"), "utf-16")):
        assert (versions(inventory), inventory.unchecked) == (VERSIONS, [])
        assert (list(map(str, pythons_of(inventory))) == ["3.12"]) == (name in WITH_PYTHON)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("numpy=2.4.0", "numpy==2.4.0"),
        ("numpy=2.4", "numpy==2.4.*"),
        ("numpy=2.4=py312_0", "numpy==2.4"),
        ("numpy 1.10", "numpy==1.10"),
        ("numpy >= 1.2, <2|3.1.*", "numpy>=1.2,<2 || ==3.1.*"),
        ("numpy[version='>=2',build=py*]", "numpy>=2"),
        ("numpy=*=*mkl", "numpy"),
        ("sel(linux): numpy", "numpy"),
        ("pytorch::pytorch=2.1.0=py3.10_cuda12.1_0", "torch==2.1.0"),
        ("matplotlib-base=3.9.2", "matplotlib==3.9.2"),
        ("python-graphviz=0.20.1", "graphviz==0.20.1"),
        ("graphviz=9.0.0", None),  # the C program
    ],
)
def test_condas_notation(spec, expected):
    assert versions(read(f"dependencies:\n- {spec}\n")) == {expected} - {None}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ('"^1.2"', ">=1.2,<2.0"),
        ('"^0.8.1"', ">=0.8.1,<0.9.0"),
        ('"~1.4"', ">=1.4,<1.5"),
        ('"1.4.*"', "==1.4.*"),
        ('"*"', ""),
        ('{ version = "1.1.0 || ^2", extras = ["a"] }', "==1.1.0 || >=2,<3"),
    ],
)
def test_poetrys_notation(value, expected):
    assert versions(read(f"[tool.poetry.dependencies]\npandas = {value}")) == {f"pandas{expected}"}


def test_an_extra_does_not_narrow_what_is_always_installed():
    text = '[project]\ndependencies = ["a>=1"]\n[project.optional-dependencies]\nx = ["a<2"]'
    assert versions(read(text)) == {"a>=1", "a>=1,<2"}


def test_a_pin_does_not_hide_a_range_that_would_replace_it():
    text = "dependencies:\n- numpy=2.3.5\n- pip:\n  - numpy>=2.4\n"
    assert versions(read(text)) == {"numpy==2.3.5", "numpy>=2.4"}


@pytest.mark.parametrize(
    "text",
    [
        "dependencies:\n- pip:\n  - -r file:more.txt\n",
        '[project]\ndynamic = ["dependencies"]\n'
        '[tool.setuptools.dynamic]\ndependencies = { file = ["more.txt"] }\n',
        "FROM scratch\nCOPY more.txt /tmp/r.txt\nRUN pip install -Ur /tmp/r.txt\n",
        "FROM scratch\nCOPY . /app\nRUN uv pip install --system --requirement=/app/more.txt\n",
    ],
)
def test_a_named_requirements_file_is_followed(text):
    Path("more.txt").write_text("\n".join(VERSIONS))
    assert versions(read(text)) == VERSIONS


@pytest.mark.parametrize(
    "run",
    [
        "RUN pip install msgpack==1.0.7 scikit-learn==1.9.0",
        "run apt-get install -y git && python3 -m pip install -i https://index.example \\\n"
        "  # why\n\n  'msgpack==1.0.7' --no-cache-dir >/dev/null 2>&1;"
        "pip3 install scikit-learn==1.9.0",
        'RUN ["/venv/bin/pip", "install", "msgpack==1.0.7", "scikit-learn==1.9.0"]',
        "ARG A=1.0.7\nENV B 1.9.0\nRUN pip install msgpack==$A scikit-learn==${B:-0}",
        "RUN --mount=type=cache,target=/c conda install -y -c conda-forge -n base \\\n"
        "  msgpack-python=1.0.7 scikit-learn=1.9.0",
        "RUN <<EOF\npip install msgpack==1.0.7\nbash -c 'pip install scikit-learn==1.9.0'\nEOF",
    ],
)
def test_a_dockerfiles_commands(run):
    inventory = read(f"ARG V=3.12\nFROM python:${{V}}-slim AS base\nFROM base\n{run}\n")
    assert versions(inventory) == VERSIONS
    assert list(map(str, pythons_of(inventory))) == ["3.12"]
    assert [item.text for item in inventory.unchecked] == ["python:3.12-slim"]


@pytest.mark.parametrize(
    "text",
    [
        "FROM scratch\nRUN poetry install --no-root",
        "FROM scratch\nRUN uv sync --locked",
        "FROM scratch\nRUN conda env create -f environment.yml",
        "FROM scratch\nRUN pip install numpy==$UNSET",
        "FROM scratch\nRUN pip install 'numpy==2.4.0",
        "dependencies:\n- numpy[extra]==2.4.0\n",
        "dependencies:\n- pipp:\n  - numpy==2.4.0\n",
        '[project]\ndynamic = ["dependencies"]\n',
        '[project]\ndependencies = ["numpy"]\n[tool.uv.sources]\nnumpy = { git = "a" }\n',
        '[tool.poetry.dependencies]\nnumpy = { git = "a" }\n',
        '[tool.poetry.dependencies]\nnumpy = "latest"\n',
        '{"_meta": {}, "default": {"numpy": {"git": "a", "ref": "b"}}}',
        '[metadata]\n[[package]]\nname = "numpy"\nversion = "2.4.0"\npath = "../numpy"\n',
        "packages:\n- pypi: git+https://git.example/numpy\n  name: numpy\n  version: 2.4.0\n",
        '[{"name": "numpy"}]',
        '[{"name": " numpy ", "version": "2.4.0"}]',
        '[{"name": "numpy\\u0000", "version": "2.4.0", "channel": "main"}]',
    ],
)
def test_what_cannot_be_read_is_listed(text):
    inventory = read(text)
    assert (inventory.entries, len(inventory.unchecked)) == ([], 1)


@pytest.mark.parametrize(
    "text",
    [
        PIXI[: PIXI.rindex("- pypi: https")],
        'version = 1\n[[package]]\nname = "a"\nversion = "1"\ndependencies = [{ name = "b" }]\n',
        '[[package]]\nname = "a"\nversion = "1"\npython-versions = ">=3.9"\n',
        '[[package]]\nname = "a"\nversion = "1"\nsource = { registry = "r" }\nwheels = []\n',
        "package:\n- {name: a, version: 1, manager: conda, dependencies: {numpy: '>=2'}}\n",
    ],
    ids=["pixi", "uv", "poetry", "uv-before-its-project", "conda-lock"],
)
def test_a_lock_that_is_cut_between_lines_is_damaged(text):
    (fault,) = read(text).unchecked
    assert (fault.kind, "cut short" in fault.reason) == ("bad-input", True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("dependencies:\n- a\n b: [\n", "not valid YAML .* line 3"),
        ("dependencies: " + "[" * 100_000, "nested over 32|nesting depth"),
        ('[{"name": "numpy", "ver', "not valid JSON"),
        ('{"dependencies": {"react": "18"}}', "no list of packages"),
        ("packages: 3\n", "not a list of packages"),
    ],
    ids=["yaml", "deep", "json", "npm", "shape"],
)
def test_refusals(text, words):
    with pytest.raises(LeakbenchError, match=words):
        read(text)


@pytest.mark.slow("a new Python for each input")
@pytest.mark.parametrize(
    ("text", "code"),
    [
        (WITH_PYTHON["conda list"], 1),
        ("dependencies:\n- python=3.11\n- msgpack-python=1.0.7\n- jpeg=9e\n- pip\n", 0),
        ("", 3),
        ('version = 1\nrequires-python = ">=3.9"\n', 3),
        (PIXI[: PIXI.index("packages:\n- conda")], 2),
        ('[[package]]\nname = "a"\nversion = "1"\npython-versions = "*"\n', 2),
    ],
    ids=["leaks", "clean", "empty", "no-packages", "cut-early", "cut-late"],
)
def test_exit_codes_on_standard_input(text, code):
    command = [BIN / "leakbench", "audit", "-", *["--strict"] * (code == 0)]
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    assert done.returncode == code, done.stdout + done.stderr
    assert (b"No known leak" in done.stdout) == (code == 0)


def test_hashes_on_lines_of_their_own_do_not_make_a_file_condas():
    hashes = " \\\n    --hash=sha256:00 \\\n    --hash=sha256:01\n"
    found = read(f"pandas[all]==1.3.2{hashes}numpy==2.4.0{hashes}")
    assert (versions(found), found.unchecked) == (versions(read("pandas==1.3.2\nnumpy==2.4.0")), [])
