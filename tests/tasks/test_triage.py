"""`leakbench triage`, on releases and commits made here."""

import json
import signal
import tomllib
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from library import CLEAN, LEAKY, Library
from package_index import PackageIndex

from leakbench.catalog.lock import Build
from leakbench.environments.builds.source.git import Repository
from leakbench.environments.cache import Cache
from leakbench.errors import LeakbenchError
from leakbench.progress import SILENT
from leakbench.tasks.triage.commits import bisect_between
from leakbench.tasks.triage.search import changes, explore

pytestmark = pytest.mark.network("fetches interpreters")

FIXED, LEAKING = "def work(data): pass", "kept = []\ndef work(data): kept.append(bytes(data))"
ISSUE = """\
It grows with sprocket 1.2:

```python
import sys, sprocket
from sizes import size

for _ in range(3):
    sprocket.work(size(sys.argv[1]))
```
"""


@pytest.mark.quick
@given(st.integers(1, 300), st.data())
def test_the_search_finds_both_ends_in_few_looks(count, data):
    first, start, last = sorted(data.draw(st.integers(0, count - 1)) for _ in range(3))
    known = explore(count, start, lambda index: first <= index <= last)
    ends = [(first - 1, first)] * (first > 0) + [(last, last + 1)] * (last < count - 1)
    assert (changes(known), count - 1 in known) == (ends, True)
    assert len(known) <= 4 * count.bit_length()


@pytest.mark.quick
@pytest.mark.parametrize(
    ("answers", "start", "found"),
    [
        ("......--++++", 10, [(7, 8)]),  # the start lies just after those that do not run
        ("++.-----++", 0, [(1, 3), (7, 8)]),  # it comes back
        ("......++++++", 11, []),
    ],
)
def test_the_search_goes_around_releases_without_an_answer(answers, start, found):
    known = explore(len(answers), start, lambda i: {"+": True, "-": False}.get(answers[i]))
    assert changes(known) == found
    assert known[answers.index("+")]


@pytest.mark.quick
def test_the_search_looks_between_leaks_of_unlike_rates():
    rates = [900] * 12 + [0] * 2 + [100] * 20
    known = explore(len(rates), 33, lambda i: rates[i] > 0, lambda a, b: rates[a] != rates[b])
    assert changes(known) == [(11, 12), (13, 14)]


@pytest.fixture
def index(project):
    index = PackageIndex()
    for minor, code in enumerate([FIXED, LEAKING, LEAKING, "import absent", FIXED]):
        index.publish("sprocket", f"1.{minor}", f"2024-0{minor + 1}-01", code=code)
    project.env["UV_DEFAULT_INDEX"] = index.url
    (project.folder / "issue.md").write_text(ISSUE)
    (project.folder / "size.txt").write_text("900")
    (project.folder / "sizes.py").write_text(
        f"# {project.folder.parent.name}\ndef size(file):\n    return int(open(file).read())\n"
    )
    yield index
    index.close()


def test_from_an_issue_to_a_case_and_a_comment_across_an_interruption(project, index):
    asked = ("triage", "issue.md", "--package=sprocket", "--python=3.12", "--budget=2")
    process = project.start("leakbench", *asked, "--", "size.txt")
    next(line for line in process.stderr if "1.4: not reproduced" in line)
    process.send_signal(signal.SIGINT)
    process.communicate()

    found = json.loads(project.leakbench(*asked, "--json", "--", "size.txt").stdout)
    assert found["case"] == "sprocket-issue"
    assert found["affected"] == [{"introduced": "1.1", "fixed": "1.4"}]
    assert [one["version"] for one in found["checked"]] == ["1.2"]
    assert "may lie in 1.3" in found["not_established"][0]
    for words in ("introduced in 1.1", "B per step", "sprocket.kept", "leakbench triage issue.md"):
        assert words in found["comment"]

    folder = project.folder / "cases/sprocket-issue"
    spec = tomllib.loads((folder / "case.toml").read_text())
    assert spec["script"] == {"line": 4, "args": ["size.txt"], "contained": True}
    assert (spec["problem"]["threshold"], spec["expect"]) == (100, found["affected"])
    (project.folder / "sizes.py").write_text("def size(file): return 1800")
    refused = project.leakbench(*asked, "--", "size.txt", code=2).stderr
    assert "from another sizes.py" in " ".join(refused.split())
    for name in ("issue.md", "sizes.py", "size.txt"):
        (project.folder / name).unlink()
    assert project.json("show", "sprocket-issue")["cases"][0]["affected"] == found["affected"]
    assert project.json("run", "sprocket-issue@1.1")["measurements"][0]["reproduced"]


def test_a_change_that_python_made_is_not_blamed_on_the_release(project, index):
    code = f"import sys\n{LEAKING}\nif sys.version_info < (3, 12): work = id"
    for version, tag in (("1.0", "cp311-none-any"), ("1.1", "py3-none-any")):
        index.publish("gear", version, "2024-05-01", code=code, tag=tag)
    mine = project.folder / "mine.txt"  # every run is contained, those of the case too
    (project.folder / "r.py").write_text(
        f"import gear\nopen({str(mine)!r}, 'x')\nwhile True:\n    gear.work(900)\n"
    )
    found = project.json("triage", "r.py", "--package=gear==1.1", "--python=3.12", "--budget=1")
    assert found["summary"].startswith("introduced with Python 3.12 (gear unchanged at 1.1)")
    assert [one["version"] for one in found["releases"]] == ["1.1-python3.11", "1.1-python3.12"]
    assert found["explanation"] and not mine.exists()


def test_no_doubt_stays_that_a_run_has_settled_and_a_misnumbered_upload_is_not_run(project, index):
    index.publish("cog", "0.0.0", "2025-06-01", code=LEAKING)
    for minor, code in enumerate([FIXED, LEAKING]):
        day = f"2024-0{minor + 1}-01"
        index.publish("oil", f"1.{minor}", day)
        index.publish(
            "cog", f"1.{minor}", day, code=code, needs=["oil<1.1" if not minor else "oil"]
        )
    (project.folder / "r.py").write_text("import cog\nwhile True:\n    cog.work(900)\n")
    found = project.json("triage", "r.py", "--package=cog==1.1", "--python=3.12", "--budget=1")
    assert [one["version"] for one in found["releases"]] == ["1.0", "1.1"]
    assert not any("Other packages" in doubt for doubt in found["not_established"])


def test_what_does_not_leak_is_no_case(project, index):
    asked = ("triage", "issue.md", "--package=sprocket==1.4", "--python=3.12", "--budget=2")
    shown = project.leakbench(*asked, "--", "size.txt", code=3).stdout
    assert "No lasting growth with sprocket 1.4" in shown
    assert not (project.folder / "cases/sprocket-issue").exists()


@pytest.mark.quick
@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--package=sprocket>1", "NAME==VERSION"),
        ("--package=sprocket==1.9", "Did you mean"),
        ("--name=toy", "choose another with --name"),
        ("--repo=cases", "repository"),
    ],
)
def test_bad_input(project, index, option, words):
    asked = ("triage", "issue.md", "--package=sprocket", option)
    assert words in project.leakbench(*asked, code=2).stderr


def test_a_fix_is_followed_to_its_commit_past_a_release_branch(project, monkeypatch):
    library = Library(project.folder / "library")
    library.commit("Keep zones", LEAKY)
    library.git("switch", "--create", "stable")
    library.git("tag", "v2.7.5", library.commit("Release"))
    library.git("switch", "main")
    fix = library.commit("Let zones go", CLEAN)
    library.git("tag", "python-dateutil-2.8")
    monkeypatch.chdir(project.folder)
    request = SimpleNamespace(package="python-dateutil", build=Build())
    asked = Repository(str(library.folder), Cache()), request, SILENT
    assert bisect_between(*project.pins[3:], *asked).first_changed == fix
    assert project.json("show", "toy")["cases"][0]["commits"][0]["commit"] == fix
    with pytest.raises(LeakbenchError, match=r"no tag for 2\.6\.1"):
        bisect_between(*project.pins[1:3], *asked)
