"""A command about one case reads no other, and the benchmark's copies are true to their cases."""

import json
import shutil

import pytest
from planted import plant, plant_all

from leakbench.catalog import Case, Catalog
from leakbench.reporters.terminal.show import summary
from leakbench.results import measurement
from leakbench.results.account import account_of
from leakbench.results.asv_export import write_benchmarks
from leakbench.results.store import Store
from tools.copied_cases import fill

pytestmark = pytest.mark.quick


def test_another_case_is_not_even_opened(project):
    plant_all(project)
    other = shutil.copytree(project.case, project.case.with_name("other"))
    for file in other.rglob("*.toml"):
        file.write_text("not TOML")
    assert "introduced in 2.6.1" in project.leakbench("show", "toy").stdout
    old, new = project.pins[:2]
    compared = project.asv("compare", old.label, new.commit[:8]).stdout
    assert "toy.track_reproduced" in compared
    assert "toy.track_reproduced" in project.asv("show", new.label).stdout


def test_writing_one_cases_benchmarks_keeps_the_others(tmp_path):
    first, second = map(Catalog().case, Catalog().names[:2])
    write_benchmarks(tmp_path, [first, second])
    text = (tmp_path / "benchmarks.json").read_text()
    assert text == json.dumps(json.loads(text), indent=1, sort_keys=True) + "\n"
    write_benchmarks(tmp_path, [first])
    assert (tmp_path / "benchmarks.json").read_text() == text


@pytest.mark.slow("copies every bundled case")
def test_a_copy_has_its_cases_answers_and_locks_of_its_own(tmp_path):
    committed = Catalog()
    fill(tmp_path, len(committed.names) + 1)
    [copy], original = Catalog([tmp_path / "cases"]).cases(), committed.cases()[0]
    accounts = account_of(copy, Store.at(tmp_path / "results")), account_of(original, Store.at())
    answers = [[cell.answer for cell in one.reported.cells] for one in accounts]
    assert answers[0] == answers[1] and True in answers[0]
    assert copy.pins[0].lock.digest() != original.pins[0].lock.digest()


def test_a_summary_judges_no_control_and_still_counts_a_stale_one(project, monkeypatch):
    plant_all(project)
    plant(project, "2.7.0", 0, variant="same-name")
    judged = []

    def evaluate(pin, variant, *more):
        judged.append(variant.name)
        return measurement.evaluate(pin, variant, *more)

    monkeypatch.setattr("leakbench.results.account.evaluate", evaluate)
    project.edit("case.toml", "[variants.same-name]\n", "[variants.same-name]\nsteps = 17\n")
    words = summary(account_of(Case(project.case), Store([project.results])))
    assert "(1 stale result left out)" in "".join(text for text, _ in words)
    assert judged == ["reported"] * len(project.pins)
