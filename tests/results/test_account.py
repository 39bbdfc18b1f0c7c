"""One account of a case: `show`, `audit` and the site agree, and no gap reads as clean."""

import pytest
from planted import PINS, add_variant, feed_of, make_stale, plant, plant_all, published, text_of

pytestmark = pytest.mark.quick

CASE = "cases/toy/index.html"
DOWN = {"status": "unbuildable", "reason": "the index is down", "samples": []}


def shown(project, code=0):
    return project.json("show", "toy", "--results=results", code=code)["cases"][0]


def audit(project, version, *more, code=3):
    (project.folder / "r.txt").write_text(f"python-dateutil=={version}\n")
    found = project.json("audit", "r.txt", "--results=results", *more, code=code)
    reasons = [item["reason"] for item in found["unchecked"] if item["kind"] == "no-answer"]
    return found["findings"], [reason for reason in reasons if "toy " in reason]


def test_a_regression_found_by_another_machine_reaches_the_state_the_feed_and_audit(project):
    plant_all(project, [0, 2000, 0, 0, None], machine="reference")
    plant_all(project, [None, None, 0, 0, 3000], machine="github")
    case = shown(project)
    assert (case["state"], case["affected"][-1]) == ("open", {"introduced": "2.8.0", "fixed": None})
    assert [answer["machine"] for answer in case["answers"]] == ["reference"] * 4 + ["github"]
    assert "[reference, and github at 2.8.0]" in project.leakbench("show", "toy").stdout
    site = published(project)
    assert "python-dateutil: leak introduced in 2.8.0" in feed_of(site)
    assert "2.8.0 reproduces 3 kB/step on github" in text_of(site, CASE)
    [finding], _ = audit(project, "2.8.0", code=1)
    assert finding["machines"] == ["github"]


def test_a_machine_with_more_pins_hides_no_workaround(project):
    add_variant(project, "cure", "workaround", about="Try the cure.")
    plant_all(project, [None, None, None, 2000, 2000], machine="reference")
    plant(project, "2.7.5", variant="cure", machine="reference")
    plant_all(project, [0, 2000, 2000, 2000, 2000], machine="github")
    page = text_of(published(project), CASE)
    assert "No cure is measured" not in page
    assert "( measured ) Try the cure." in page
    assert shown(project)["workarounds"] == {"cure": ["2.7.5"]}
    [finding], _ = audit(project, "2.8.0", code=1)
    assert finding["workarounds"] == [{"about": "Try the cure.", "measured_at": ["2.7.5"]}]


def test_a_workaround_counts_only_beside_the_problem_on_the_same_machine(project):
    add_variant(project, "cure", "workaround")
    plant_all(project, machine="reference")
    plant(project, "2.7.0", variant="cure", machine="laptop")
    assert shown(project)["workarounds"] == {}
    assert audit(project, "2.7.0", code=1)[0][0]["workarounds"] == []


def test_the_reference_decides_and_a_disagreement_is_shown_everywhere(project):
    plant_all(project, [0] * 5, machine="reference")
    plant(project, "2.7.0", 2000, machine="laptop")
    case = shown(project)
    assert (case["state"], case["affected"]) == ("incomplete", [])
    assert [answer["disagreeing"] for answer in case["answers"]] == [[], [], ["laptop"], [], []]
    words = "not reproduced on the reference machine, but reproduced on laptop"
    assert words in project.leakbench("show", "toy").stdout
    site = published(project)
    assert words in text_of(site, CASE)
    assert "machines disagree" in text_of(site)
    assert words in audit(project, "2.7.0")[1][0]


def test_without_the_reference_a_leak_outweighs_a_clean_run(project):
    plant(project, "2.7.0", 0, machine="a")
    plant(project, "2.7.0", 2000, machine="b")
    assert shown(project)["answers"][2]["reproduced"] is True


@pytest.mark.slow("two commands for each result")
@pytest.mark.parametrize(
    ("spoil", "reason", "code"),
    [
        (make_stale, "stale: the lock changed", 3),
        (lambda path: path.write_text("{"), "damaged", 2),
        (lambda path: path.unlink(), "not run", 3),
    ],
    ids=["stale", "damaged", "missing"],
)
@pytest.mark.parametrize("version", ["2.7.0", "2.6.5", "2.7.3"])
def test_a_pin_without_an_answer_is_not_cleared_by_its_neighbours(
    project, spoil, reason, code, version
):
    plant_all(project, [0, 0, None, 0, 0])
    spoil(plant(project, "2.7.0", 2000))
    findings, [unchecked] = audit(project, version, code=code)
    assert (findings, reason in unchecked) == ([], True)
    text = project.leakbench("audit", "r.txt", "--results=results", code=code).stdout
    assert "no known leak" not in text.lower()


def test_clean_pins_beside_unbuildable_ones_settle_nothing(project):
    plant_all(project, [0, 0, None, None, 0])
    for pin in ("2.7.0", "2.7.5"):
        plant(project, pin, **DOWN)
    case = shown(project)
    assert (case["state"], case["unanswered"]) == ("incomplete", ["2.7.0", "2.7.5"])
    assert case["summary"].endswith("no answer at 2.7.0, 2.7.5")
    assert "not reproduced" not in (case["summary"] + text_of(published(project))).lower()
    assert "the index is down" in audit(project, "2.7.5")[1][0]
    assert audit(project, "2.6.0") == ([], [])


def test_a_fix_is_not_vouched_for_past_a_pin_without_an_answer(project):
    plant_all(project, [0, 2000, 0, 0, None])
    assert shown(project)["summary"].endswith("fixed in 2.7.0; no answer at 2.8.0")
    assert "It is not settled for 2.8.0" in text_of(published(project), CASE)
    assert audit(project, "2.9")[1]


def test_with_only_stale_results_the_list_of_changes_claims_nothing(project):
    for pin in PINS:
        make_stale(plant(project, pin, 2000))
    assert "No change can be listed" in text_of(published(project))


def test_substitutions_show_wherever_the_figures_do(project):
    plant_all(project, substitutions=["six was a stand-in."])
    site = published(project)
    assert "with substitutions" in text_of(site)
    for text in (
        project.leakbench("show", "toy").stdout,
        text_of(site, CASE),
        text_of(site, "feed.xml"),
    ):
        assert "with substitutions: six was a stand-in" in text
