"""The two commands that write the dashboard, and the folder that they write to."""

import json
import re
import subprocess
import urllib.request

import pytest
from planted import PINS, plant, plant_all, published
from support import ROOT

from leakbench.catalog.lock import read_lock
from leakbench.environments.build import environment
from leakbench.environments.cache import Cache
from leakbench.errors import LeakbenchError


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_both_commands_write_one_site_which_asv_previews(project):
    plant_all(project)
    done = project.leakbench("publish", "--out", "ours")
    assert (done.stdout, done.stderr) == ("Wrote ours/index.html\n", "")
    project.asv("publish")
    ours, theirs = contents(project.folder / "ours"), contents(project.folder / "html")
    assert ours.keys() == theirs.keys()
    differing = {name for name in ours if ours[name] != theirs[name]}
    # Two hold the time of publishing, and asv lists its regressions in no fixed order.
    assert differing <= {"info.json", "regressions.xml", "regressions.json"}
    listed = [json.loads(site["regressions.json"])["regressions"] for site in (ours, theirs)]
    assert sorted(map(str, listed[0])) == sorted(map(str, listed[1]))
    assert ours["leakbench.json"].decode() == project.leakbench("show", "--json").stdout

    server = project.start("asv", "preview", env={"PYTHONUNBUFFERED": "1"})
    try:
        url = next(m[0] for line in server.stdout if (m := re.search(r"http://127\S+", line)))
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert direct.open(url).read() == ours["index.html"]
    finally:
        server.kill()
        server.communicate()


def test_the_promised_addresses(project):
    trace = plant(project, "2.7.0", 2000)
    site = published(project)
    for address in ("index.html", "feed.xml", "leakbench.json"):
        assert (site / address).is_file()
    for address in ("index.html", "asv.html"):
        assert (site / "cases/toy" / address).is_file()
    copy = site / "cases/toy/traces/tester/2.7.0/reported.jsonl"
    assert copy.read_bytes() == trace.read_bytes()


def test_asvs_data_is_where_stock_asv_puts_it(project):
    plant_all(project)
    site = published(project)
    tags = json.loads((site / "index.json").read_bytes())["tags"]
    assert sorted(tags, key=tags.get) == PINS
    (graph,) = site.glob("graphs/**/machine-tester/**/toy.track_reproduced.json")
    assert [values for _, values in json.loads(graph.read_bytes())] == [[0], [1], [1], [0], [0]]


def test_no_results_says_how_to_get_some(project):
    done = project.leakbench("publish", "--results", "results", code=3)
    assert "leakbench run" in done.stderr
    assert not (project.folder / "html").exists()


def test_a_damaged_file_is_named_and_the_rest_is_published(project):
    plant_all(project)
    damaged = project.results / "tester/traces/toy/2.7.5/reported.jsonl"
    damaged.write_bytes(damaged.read_bytes()[:-40])
    assert str(damaged) in project.leakbench("publish", "--results", "results", code=2).stderr
    front = (project.folder / "html/index.html").read_text()
    assert "<b>2.7.5</b> <i>not measured</i> <span>damaged</span>" in front
    assert "fixed in 2.8.0; no answer at 2.7.5" in front
    assert str(project.folder) not in front


def test_a_damaged_file_is_named_when_it_is_the_only_one(project):
    damaged = plant(project, "2.7.0")
    damaged.write_text("{")
    with pytest.raises(LeakbenchError, match=re.escape(str(damaged))):
        published(project)


def test_a_second_site_replaces_the_first(project):
    plant(project, "2.6.0")
    old = plant(project, "2.7.0", machine="old")
    site = published(project)
    assert (site / "cases/toy/traces/old").is_dir()
    old.unlink()
    assert not (published(project) / "cases/toy/traces/old").exists()


@pytest.mark.parametrize("earlier_site", [False, True])
@pytest.mark.parametrize("stray", ["index.html.bak", ".git/HEAD", "cases/toy/notes.txt"])
def test_a_folder_with_anything_else_in_it_is_left_alone(project, earlier_site, stray):
    plant(project, "2.7.0")
    site = published(project) if earlier_site else project.folder / "html"
    (site / stray).parent.mkdir(parents=True, exist_ok=True)
    (site / stray).write_text("mine")
    before = contents(site)
    with pytest.raises(LeakbenchError, match="not part of an earlier dashboard"):
        published(project)
    assert contents(site) == before


def test_a_link_in_an_earlier_site_is_not_followed(project):
    plant(project, "2.7.0")
    site, elsewhere = published(project), project.folder / "elsewhere"
    (site / "static").rename(elsewhere)
    (site / "static").symlink_to(elsewhere)
    before = contents(elsewhere)
    with pytest.raises(LeakbenchError, match="holds static"):
        published(project)
    assert contents(elsewhere) == before


def test_the_project_folder_is_refused_as_out(project):
    plant(project, "2.7.0")
    before = contents(project.folder)
    assert "Nothing was changed" in project.leakbench("publish", "--out", ".", code=2).stderr
    assert contents(project.folder) == before


def test_the_workflows_pass_actionlint():
    workflows = sorted(ROOT.glob(".github/workflows/*.yml"))
    assert ROOT / ".github/workflows/pages.yml" in workflows
    with environment(read_lock(ROOT / "tests/locks/actionlint.toml"), Cache()) as prefix:
        done = subprocess.run(
            [prefix / "bin/actionlint", *workflows], capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout + done.stderr
