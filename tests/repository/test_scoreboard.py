"""The scoreboard, on a folder of its own."""

import json
import sys

from support import ROOT

from tools.scoreboard.entries import read_entries
from tools.scoreboard.explanations import Told, grade
from tools.scoreboard.report import report
from tools.scoreboard.trials import Record, Trial

LEAK = "import os\ndef setup(): pass\ndef step(state): os.open(os.devnull, 0)\n"


def test_a_folder_is_scored_against_its_truth_and_a_log_resumes(project):
    folder = project.folder / "mine"
    folder.mkdir()
    truth = {"honest": {"verdict": "leak", "resource": "fds"}, "mislabelled": {"verdict": "clean"}}
    (folder / "truth.json").write_text(json.dumps(truth))
    for name in truth:
        (folder / f"{name}.py").write_text(LEAK)
    command = ["-m", "tools.scoreboard", folder, "--tool=leakbench", "--part=accuracy", "--log=log"]
    first = project.run(sys.executable, *command, env={"PYTHONPATH": str(ROOT)})
    assert "| mine | leakbench | 1 of 2 | 1 | 0 |" in first.stdout
    assert "| mislabelled | clean | leak fds |" in first.stdout
    again = project.run(sys.executable, *command, env={"PYTHONPATH": str(ROOT)})
    assert (again.stdout, again.stderr) == (first.stdout, "")


def test_an_explanation_must_have_the_kind_and_a_word_of_the_cause():
    entries = read_entries(ROOT / "tests/workloads/public-reports")
    leaking, fixed = (entry for entry in entries if entry.name.startswith("protobuf"))
    assert (leaking.kinds, fixed.kinds) == (("native",), ())
    answers = {
        "named": Told("native", "in _upb_Arena_SlowMalloc", 1, 0),
        "kind only": Told("native", "in malloc", 1, 0),
        "wrong": Told("pool", "in _upb_Arena_SlowMalloc", 1, 0),
        "no answer": Told("unknown", "", 0, 0),
    }
    assert [grade(leaking, told) for told in answers.values()] == list(answers)
    trial = Trial("explanations", "leakbench", leaking)
    table = report([(trial, Record(trial.key, 0, told=told)) for told in answers.values()])
    assert "| public-reports | 1 of 4 | 1 | 1 | 1 | 100% |" in table


def test_every_workload_of_the_project_has_a_truth():
    folders = [path.parent for path in ROOT.glob("tests/workloads/*/truth.json")]
    folders.append(ROOT / "tests/workloads/public-reports")
    listed = {entry.file for folder in folders for entry in read_entries(folder)}
    files = {file for folder in folders for file in folder.rglob("*.py")}
    assert {file.name for file in files ^ listed} == {"native.py"}
