"""audit reads the local projects that an input installs: members and path dependencies."""

import pytest
from auditing import BAD, CLEAN, FOUND, OPEN, audited, code, write

__all__ = ["audited", "code"]

LEAK = "pandas==1.3.5"


def project(folder, *needs, more="", name=None):
    name = name or folder.rpartition("/")[2].strip(".") or "root"
    text = f'[project]\nname = "{name}"\ndependencies = {["six==1.16.0", *needs]}\n{more}'
    return write(f"{folder}/pyproject.toml", text)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ('[tool.uv.workspace]\nmembers = ["libs/a"]', FOUND),
        ('[tool.uv.workspace]\nmembers = [".", "libs/*"]', FOUND),
        ('[tool.uv.workspace]\nmembers = ["**"]', FOUND),
        ('[tool.uv.workspace]\nmembers = ["libs/*"]\nexclude = ["./libs/a/"]', CLEAN),
        ('[tool.uv.workspace]\nmembers = ["libs/*"]\nexclude = ["libs/[b]"]', FOUND),
        ('[tool.uv.workspace]\nmembers = ["none/*"]', CLEAN),
        ('[tool.uv.workspace]\nmembers = ["libs/missing"]', BAD),
        ('[tool.uv.workspace]\nmembers = ["libs/docs"]', OPEN),
        ('[tool.uv]\nworkspace.members = ["libs/*"]\noverride-dependencies = ["pandas==2"]', CLEAN),
        ('[tool.rye.workspace]\nmembers = ["libs/*"]', FOUND),
        ('[tool.hatch.envs.default]\nworkspace.members = [{path = "libs/a"}]', FOUND),
        ('[tool.poetry.dependencies]\na = {path = "libs/a", develop = true}', FOUND),
        ('[tool.poetry.dependencies]\na = {path = "libs/missing"}', OPEN),
        ('[tool.pixi.pypi-dependencies]\na = {path = "libs/a"}\nroot = {path = "."}', FOUND),
        ('[dependency-groups]\nx = ["a"]\n[tool.uv.sources]\na = {path = "libs/a"}', FOUND),
        ('[dependency-groups]\nx = ["-e file:///${PROJECT_ROOT}/libs/a#egg=a"]', FOUND),
        ('[dependency-groups]\nx = ["a @ {root:uri}/libs/a"]', FOUND),
        ('[tool.pdm.resolution.overrides]\npandas = "1.3.5"', FOUND),
    ],
)
def test_the_ways_to_name_a_project(code, table, expected):
    project("libs/a", LEAK)
    project("libs/b")
    write("libs/docs/README")
    assert code(project(".", more=table)) == expected


def test_a_member_brings_its_groups_and_a_dependency_does_not(code):
    project("a", more=f'[dependency-groups]\ndev = ["{LEAK}"]')
    assert code(project(".", more='[tool.uv.workspace]\nmembers = ["a"]')) == FOUND
    assert code(project(".", "a", more='[tool.uv.sources]\na = {path = "a"}')) == CLEAN


def test_a_whole_workspace_is_settled_and_a_part_of_it_is_not(code):
    sources = "[tool.uv.sources]\nb = {workspace = true}\n"
    project("a", "b", "pandas<3", more=sources)
    project("b", "pandas==2.2.0")
    root = project(".", "b", more=f'{sources}[tool.uv.workspace]\nmembers = ["a", "b"]')
    assert code(root, strict=True) == CLEAN
    assert code("a/pyproject.toml") == OPEN


def test_the_roots_sources_hold_for_its_members(code):
    project("a", "pandas==2.2.0")
    more = '[tool.uv]\nworkspace.members = ["a"]\nsources.pandas = {git = "https://git.example/a"}'
    assert code(project(".", more=more)) == OPEN


def test_a_local_copy_of_a_package_with_a_case_is_not_settled(code):
    project("fork", name="pandas")
    assert code(project(".", more='[tool.uv.workspace]\nmembers = ["fork"]')) == OPEN
    assert code(write("r.txt", "-e fork")) == OPEN


def test_projects_that_name_each_other_are_read_once(audited):
    project("a", "b", LEAK, more='[tool.uv.sources]\nb = {path = "../b"}')
    project("b", "a", more='[tool.uv.sources]\na = {path = "../a"}')
    assert len(audited("b/pyproject.toml").findings) == 1


@pytest.mark.parametrize("file", ["r.txt", "requirements/dev.txt"])
def test_a_requirements_file_installs_its_project(code, file):
    project(".", "joblib", more=f'[project.optional-dependencies]\nx = ["{LEAK}"]')
    assert code(write(file, "-e .\njoblib==0.1")) == OPEN
    project(".", "pandas<3", more=f'[project.optional-dependencies]\nx = ["{LEAK}"]')
    assert code(write(file, "-e .\npandas==2.2.0"), strict=True) == CLEAN
    assert code(write(file, "-e .[x]")) == FOUND


@pytest.mark.parametrize(
    "text",
    [
        "FROM python:3.11\nCOPY . /app\nRUN pip install /app",
        '[packages]\nroot = {path = ".", editable = true}',
        "dependencies:\n- pip:\n  - -e .",
    ],
)
def test_other_files_do_too(code, text):
    project(".", LEAK)
    assert code(write("input", text)) == FOUND


def test_a_setup_script_hides_the_dependencies(code):
    write("pyproject.toml", '[dependency-groups]\ndev = ["six==1.16.0"]')
    write("setup.cfg", "[flake8]")
    assert code("pyproject.toml") == CLEAN
    write("setup.py")
    assert code("pyproject.toml") == OPEN
