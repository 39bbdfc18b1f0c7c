"""`leakbench init`, and stock asv over a library's own commits."""

import json
import re
import shutil

import pytest
from library import CLEAN, CRASHING, LEAKY, Library
from planted import add_variant, feed_of, text_of
from support import ROOT, said

pytestmark = pytest.mark.network("builds the toy's pins")

GATE = ("--bench", "track_reproduced")


@pytest.fixture
def library(project):
    return Library(project.folder / "library")


def set_up(project, repo="library"):
    """From here on, the project's commands run in the new folder."""
    project.leakbench("init", "leaks", "--case", "toy@2.7.0", "--repo", repo)
    project.folder /= "leaks"


def shown(project, case="toy-commits"):
    return project.json("show", case)["cases"][0]


@pytest.mark.quick
def test_init_writes_the_files_of_this_checkout(project):
    project.leakbench("init", "empty")
    config = json.loads((project.folder / "empty/asv.conf.json").read_text())
    assert config == json.loads((ROOT / "asv.conf.json").read_text())
    for name in ("benchmarks/cases.py", "benchmarks/__init__.py"):
        assert (project.folder / "empty" / name).read_text() == (ROOT / name).read_text()


@pytest.mark.quick
def test_init_leaves_another_asv_project_alone(project, library):
    (project.folder / "asv.conf.json").write_text('{"repo": "."}')
    refusal = project.leakbench("init", ".", "--case", "toy", "--repo", "library", code=2)
    assert "another project" in refusal.stderr
    assert (project.folder / "asv.conf.json").read_text() == '{"repo": "."}'


@pytest.mark.quick
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--case toy", "go together"),
        ("--case toy@9 --repo library", "unknown pin"),
        ("--case toy --repo nowhere", "repository"),
        ("--case toy --repo file:///nowhere", "fetching"),
    ],
)
def test_init_writes_nothing_for_bad_input(project, library, arguments, words):
    assert words in project.leakbench("init", "leaks", *arguments.split(), code=2).stderr
    assert not (project.folder / "leaks").exists()


def test_a_range_is_run_shown_and_published_apart_from_the_releases(project, library):
    hashes = [
        *library.pad(1),
        library.commit("Keep zones", LEAKY),
        library.commit("Half done", CRASHING),
        library.commit("Let zones go", CLEAN),
    ]
    library.git("tag", "v1", library.first)
    (library.folder / "dateutil/tz.py").write_text("not committed")
    before = library.snapshot()
    project.leakbench("init", ".", "--case", "toy@2.7.0", "--repo", "library")
    project.asv("run", "v1..main", *GATE, code=2)  # asv's code for the commit that crashes
    assert library.snapshot() == before
    assert shown(project, "toy")["measurements"] == []

    shutil.rmtree(library.folder)  # the results stand without it
    case, names = shown(project), [hash[:8] for hash in hashes]
    assert case["pins"] == names
    assert case["affected"] == [{"introduced": names[1], "fixed": names[3]}]
    assert [one["reproduced"] for one in case["measurements"]] == [False, True, None, False]
    project.asv("publish")
    (index,) = (project.folder / "html").rglob("index.json")
    assert set(hashes) <= set(json.loads(index.read_text())["revision_to_hash"].values())

    settings = project.folder / "cases/toy-commits/commits.toml"
    settings.write_text(settings.read_text().replace("2.7.0", "2.8.0"))
    assert not any(one["stale"] for one in shown(project)["measurements"])  # the same dependencies
    project.edit("locks/2.8.0.toml", '"six", version = "1.16.0"', '"six", version = "1.15.0"')
    assert all(one["stale"] for one in shown(project)["measurements"])


def test_continuous_fails_only_the_branch_that_leaks(project, library):
    library.git("switch", "--create", "leaky")
    library.commit("Keep zones", LEAKY)
    library.git("switch", "main")
    library.pad(1)
    set_up(project, library.folder.as_uri())
    project.asv("continuous", *GATE, "main", "leaky", code=1)
    project.asv("continuous", *GATE, "HEAD")
    # The branch is no step on main's way, so main did not fix anything.
    assert shown(project)["affected"] == []
    assert "Keep zones" in project.asv("compare", "main", "leaky").stdout
    assert "unknown commit" in project.asv("run", "main..leeky", code=2).stdout


def test_the_gate_works_on_a_pull_request_in_a_shallow_clone(project, library):
    library.pad(2)
    library.commit("Keep zones, as a pull request", LEAKY)
    library.git("clone", "--quiet", "--depth=2", library.folder.as_uri(), "../clone")
    library.git("-C", "../clone", "switch", "--detach")
    library.git("-C", "../clone", "branch", "--delete", "main")
    set_up(project, "clone")
    project.asv("continuous", *GATE, "HEAD^", "HEAD", code=1)


def test_find_names_the_commit_and_unmeasured_ones_stay_visible(project, library):
    library.pad(3)
    culprit = library.commit("Keep zones", LEAKY)
    library.pad(1)
    set_up(project)
    output = project.asv("find", f"{library.first}..main", "track_reproduced").stdout
    assert f"Greatest regression found: {culprit[:8]} <Keep zones>" in output
    case = shown(project)
    assert (len(case["pins"]), len(case["measurements"])) == (6, 5)


def test_find_names_no_commit_when_nothing_changed(project, library):
    library.pad(3)
    set_up(project)
    log = project.asv("find", "main~3..main", "track_retained_bytes.*reported").stdout
    assert "No regression found" in log and "Greatest" not in log


def test_bisect_takes_what_asv_has_stored(project, library):
    library.first = library.commit("Begin here")
    library.pad(1)
    culprit = library.commit("Keep zones", LEAKY)
    project.leakbench("init", ".", "--case", "toy@2.7.0", "--repo", "library")
    project.asv("run", f"{library.first}^..main", *GATE)
    found = project.json("bisect", "toy", f"{library.first}..main", "--repo=library")
    assert found["first_changed"] == culprit
    assert [one["reused"] for one in found["measurements"]] == [True] * 3


def test_a_rejected_branch_is_not_the_verdict_until_it_is_merged(project, library):
    library.git("switch", "--create", "leaky")  # and it stays checked out
    culprit = library.commit("Keep zones", LEAKY)
    set_up(project)
    assert "not on the site" in said(project.asv("continuous", "main", "leaky", code=1))
    project.asv("publish")
    assert shown(project)["pins"] == [library.first[:8]]
    assert feed_of(project.folder / "html") == {}
    assert culprit[:8] in project.asv("show").stdout
    library.git("branch", "--force", "main", "leaky")
    project.asv("publish")
    assert shown(project)["affected"] == [{"introduced": culprit[:8], "fixed": None}]
    library.git("branch", "stable", library.first)
    config = project.folder / "asv.conf.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"branches": ["stable"]}))
    project.asv("publish")
    assert shown(project)["affected"] == []


def test_two_cases_share_a_gate_and_the_librarys_own_site(project, library):
    add_variant(project, "cure", "workaround", 'env = { SAME_NAME = "1" }')
    blind = shutil.copytree(project.case, project.case.with_name("blind")) / "case.toml"
    blind.write_text(blind.read_text().replace("threshold = 100", "threshold = 100000"))
    culprit = library.commit("Keep zones", LEAKY)
    library.git("tag", "--annotate", "--message=One", "v1", library.first)
    library.git("remote", "add", "origin", "git@github.com:someone/zones.git")
    project.leakbench("init", "leaks", "--case", "blind@2.7.0", "--repo", "library")
    Library(project.folder / "another")
    refused = project.leakbench("init", "leaks", "--case=toy", "--repo=another", code=2)
    assert "a folder of its own" in refused.stderr
    set_up(project)
    table = project.asv("continuous", "v1", "main", code=1).stdout.partition("| Change")[2]
    assert "toy_commits.track" in table and "blind" not in table
    log = project.asv("run", "toy-commits@v1^!", "--bench=peakmem.*cure").stdout
    assert log.count("Measuring") == 1
    assert re.findall("[0-9a-f]{8}", project.asv("show").stdout) in (
        [library.first[:8], culprit[:8]],
        [culprit[:8], library.first[:8]],
    )
    assert len(re.findall("track_reproduced", project.asv("compare", "v1", "main").stdout)) == 2

    project.leakbench("publish")
    site, page = project.folder / "html", "cases/toy-commits/index.html"
    index = json.loads((site / "index.json").read_text())
    assert (index["project"], list(index["tags"])) == ("python-dateutil", ["v1"])
    for name, values in (("toy", [[0], [1]]), ("blind", [[0], [0]])):
        (graph,) = site.glob(f"graphs/**/machine-tester/**/{name}_commits.track_reproduced.json")
        assert [value for _, value in json.loads(graph.read_text())] == values
    assert f'"https://github.com/someone/zones/commit/{culprit}"' in (site / page).read_text()
    assert f"{library.first[:8]} v1" in text_of(site, page)
    assert f"Not needed at {library.first[:8]}" in text_of(site, page)
    assert "python-dateutil, commit by commit" in text_of(site)
