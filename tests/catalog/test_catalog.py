import pytest
from packaging.version import Version

from leakbench.catalog import Case
from leakbench.errors import LeakbenchError
from leakbench.verdict.ranges import affected_ranges, follows_on

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("steps =", "stpes =", "'stpes' is not known; rename it to 'steps'"),
        ("steps = 4000", 'steps = "many"', "'steps' is 'many'; make it a whole number"),
        ("steps = 4000", "steps = 2", "'steps' is 2; make it a whole number >= 16"),
        ("steps = 4000", "", "'steps' is missing; add it"),
        ("steps = 4000", "steps = lots", "steps = lots"),
        ("format = 1", "format = 2", "upgrade leakbench"),
        ('"control"', '"contrl"', "'variants.same-name.role' is 'contrl'; make it one of"),
        ('NAME = "1"', "NAME = 1", "'variants.same-name.env.SAME_NAME' is 1; make it text"),
        ("threshold = 100", 'threshold = 1\nmetric = "zone"', "'problem.metric' is 'zone'; use"),
        ("steps =", 'workload = "w.py"\nsteps =', "'workload' names 'w.py'"),
        ("steps =", 'max_memory = "big"\nsteps =', "'max_memory' is not a size"),
        ('"2.8.0"', '"2.9"', "'expect' names the pin '2.9'"),
    ],
)
def test_a_faulty_case_gets_the_file_key_and_remedy(project, old, new, expected):
    project.edit("case.toml", old, new)
    with pytest.raises(LeakbenchError) as caught:
        Case(project.case).pin("2.7.0")
    assert str(caught.value).startswith(str(project.case / "case.toml"))
    assert expected in str(caught.value)


def test_pins_sort_by_version_and_then_by_name(project):
    text = (project.case / "locks/2.8.0.toml").read_text()
    added = {"2.10.0": "2.10.0", "2.8.0rc1": "2.8.0rc1", "2.9-tf10": "2.9", "2.9-tf9": "2.9"}
    for name, version in added.items():
        (project.case / f"locks/{name}.toml").write_text(text.replace("2.8.0", version, 1))
    names = [pin.name for pin in Case(project.case).pins]
    assert names[-5:] == ["2.8.0rc1", "2.8.0", "2.9-tf9", "2.9-tf10", "2.10.0"]


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ("nnn", []),
        ("???", []),
        ("nyyn", [("b", "d")]),
        ("yyn", [(None, "c")]),
        ("?yy", [(None, None)]),
        ("ny?", [("b", None)]),
        ("n?y?y?n", [("c", "g")]),
        ("ynyn", [(None, "b"), ("c", "d")]),
    ],
)
def test_only_answers_start_or_end_a_range(answers, expected):
    pins = [
        (pin, {"y": True, "n": False}.get(a)) for pin, a in zip("abcdefg", answers, strict=False)
    ]
    assert [(span.introduced, span.fixed) for span in affected_ranges(pins)] == expected


@pytest.mark.parametrize(
    ("after", "follows"),
    [
        *((text, True) for text in ("1.4.2.1", "1.4.2.post1", "1.4.3", "1.5", "1.5.0.80", "2.0.0")),
        *((text, False) for text in ("1.4.4", "1.5.1", "1.6.0", "2.1.0", "1.4.3.post1", "1!1.4.3")),
    ],
)
def test_the_next_release_by_its_number(after, follows):
    assert follows_on(Version("1.4.2"), Version(after)) is follows
