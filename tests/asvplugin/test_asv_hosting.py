"""`asv gh-pages`, and the nightly workflow that ends in it."""

import shutil
import subprocess

import pytest
import yaml
from library import Library
from planted import plant
from support import BIN, ROOT, said

from leakbench.catalog.lock import read_lock
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.cache import Cache

PAGES = "refs/heads/gh-pages"


@pytest.fixture
def clone(project):
    """The project's folder is a subfolder of a clone, which has a bare origin."""
    library = Library(project.folder / "library")
    library.git("init", "--quiet", "--bare", "--initial-branch=main", "../origin")
    library.git("remote", "add", "origin", "../origin")
    library.git("config", "user.name", "Tester")
    library.git("config", "user.email", "tester@example.invalid")
    library.git("push", "--quiet", "origin", "main")
    plant(project, "2.7.0")
    (inner := library.folder / "leaks").mkdir()
    for name in ("asv.conf.json", "benchmarks", "cases", "results"):
        (project.folder / name).rename(inner / name)
    project.folder = inner
    return library


def push_pages(clone, name):
    """A branch that only origin has."""
    (clone.folder / name).write_text("mine\n")
    clone.git("read-tree", "--empty")
    clone.git("add", name)
    tree = clone.git("write-tree")
    clone.git("push", "--quiet", "origin", f"{clone.git('commit-tree', '-mPages', tree)}:{PAGES}")


def hosted(clone):
    return clone.git("-C", "../origin", "ls-tree", "-r", "--name-only", PAGES).split()


@pytest.mark.quick
def test_it_hosts_the_dashboard_and_keeps_the_domain_and_html(project, clone):
    push_pages(clone, "CNAME")
    (project.folder / "html").mkdir()
    (project.folder / "html/mine.html").write_text("mine")
    project.asv("gh-pages", "--rewrite")
    assert {"CNAME", ".nojekyll", "cases/toy/index.html"} <= set(hosted(clone))
    project.asv("gh-pages", "--no-push")
    assert clone.git("rev-list", "--count", "gh-pages") == "2"
    assert clone.git("-C", "../origin", "rev-list", "--count", PAGES) == "1"
    assert [path.name for path in (project.folder / "html").iterdir()] == ["mine.html"]
    assert clone.git("ls-files") == "CNAME"


@pytest.mark.quick
def test_it_refuses_a_branch_with_other_pages(project, clone):
    push_pages(clone, "index.html")
    assert "holds index.html" in said(project.asv("gh-pages", "--rewrite", code=2))
    assert hosted(clone) == ["index.html"]


@pytest.mark.network("fetches actionlint, and builds a pin")
def test_the_workflow_measures_stores_and_publishes(project, clone):
    top = project.folder.parent
    init = ("init", "../nightly", "--case=toy@2.7.0", "--workflow")
    assert "cannot reach" in project.leakbench(*init, "--repo=../../origin", code=2).stderr
    project.leakbench(*init, "--repo=..")
    path = top / ".github/workflows/leakbench.yml"
    with environment(read_lock(ROOT / "tests/locks/actionlint.toml"), Cache()) as prefix:
        subprocess.run([prefix / "bin/actionlint", path], check=True)
    # The dates in these would change the hash, and so cost a build each time.
    shutil.rmtree(project.folder / "results")
    clone.commit("Watch for leaks")
    workflow = yaml.safe_load(path.read_text())
    (tools := top.parent / "bin").mkdir()
    (tools / "gh").symlink_to(shutil.which("true"))
    del workflow["env"]["LEAKBENCH_CACHE_MAX"]  # it would evict from the developer's own cache
    env = project.env | workflow["env"] | {"LEAKBENCH_SOURCE_URL": "", "GITHUB_REF_NAME": "main"}
    env["PATH"] = f"{tools}:{BIN}:{env['PATH']}"
    cwd = top / workflow["defaults"]["run"]["working-directory"]
    measure, publish = (step["run"] for step in workflow["jobs"]["leaks"]["steps"][-2:])
    for script in (measure, publish):
        subprocess.run(["bash", "-ec", script], cwd=cwd, env=env, check=True)
    assert any("traces/github" in name for name in hosted(clone))
    assert "nightly/results/github" in clone.git("ls-tree", "-r", "origin/main")
    # Its own commit is not measured the next night.
    assert subprocess.check_output(["bash", "-ec", measure], cwd=cwd, env=env) == b""

    path.write_text("mine")
    assert "leakbench.yml" in project.leakbench(*init, "--repo=..", code=2).stderr
    assert path.read_text() == "mine"
