"""The pure parts of bisection, on made-up histories."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leakbench.environments.builds.source.commit_history import best_line
from leakbench.tasks.bisect.compare import differ, like_new
from leakbench.tasks.bisect.search import search
from leakbench.tasks.versions.attempt import Answer


def line(count):
    return {str(number): [str(number - 1)] for number in range(1, count + 1)}


def run(parents, changed, broken=()):
    """OLD is "0", and NEW the last. Returns the suspects, and the versions that were asked."""
    asked = []

    def ask(version):
        asked.append(version)
        return None if version in broken else version in changed

    new = list(parents)[-1]
    suspects = search(parents, "0", new, ask).suspects
    assert len({"0", new, *asked}) == len(asked) + 2, "a version was measured twice"
    return suspects, asked


def from_on(parents, culprit):
    changed = {culprit}
    for version, before in parents.items():
        if changed.intersection(before):
            changed.add(version)
    return changed


@pytest.mark.parametrize("count", [1, 2, 3, 7, 8, 9, 100])
def test_every_culprit_on_a_line_takes_log2_measurements(count):
    parents = line(count)
    for culprit in parents:
        suspects, asked = run(parents, from_on(parents, culprit))
        assert suspects == [culprit]
        assert len(asked) <= math.ceil(math.log2(count))


def test_a_long_history():
    parents = line(20_000)
    suspects, asked = run(parents, from_on(parents, "12345"))
    assert suspects == ["12345"]
    assert len(asked) <= 15


def test_a_broken_stretch_elsewhere_is_left_quickly():
    parents = line(100)
    suspects, asked = run(parents, from_on(parents, "90"), broken=set(map(str, range(35, 65))))
    assert suspects == ["90"]
    assert len(asked) <= 10


@pytest.mark.parametrize("culprit", ["4", "5", "6"])
def test_broken_versions_at_the_change_leave_a_range(culprit):
    parents = line(10)
    assert run(parents, from_on(parents, culprit), broken={"4", "5"})[0] == ["4", "5", "6"]


MERGED = {"a": ["0"], "b": ["a"], "x": ["a"], "y": ["x"], "z": ["y"], "m": ["b", "z"], "n": ["m"]}


@pytest.mark.parametrize("culprit", MERGED)
def test_the_culprit_can_be_inside_a_branch_or_the_merge_itself(culprit):
    assert run(MERGED, from_on(MERGED, culprit))[0] == [culprit]


# The branch w-x-y-z left at "base", which is older than OLD.
EARLY = {"w": ["base"], "x": ["w"], "y": ["x"], "z": ["y"], "m": ["0", "z"], "fix": ["m"]}


@pytest.mark.parametrize("broken", [(), ("base",)])
def test_a_branch_from_before_the_leak_is_not_taken_for_the_fix(broken):
    assert run(EARLY, {"base", "w", "x", "y", "z", "fix"}, broken)[0] == ["fix"]


def test_a_branch_from_before_old_can_hold_the_culprit():
    suspects, asked = run(EARLY, from_on(EARLY, "w"))
    assert suspects == ["w"]
    assert "base" in asked


@st.composite
def histories(draw):
    parents = {}
    for number in range(1, draw(st.integers(1, 25)) + 1):
        earlier = st.sampled_from(["0", "base", *parents])
        parents[str(number)] = draw(st.lists(earlier, min_size=1, max_size=2, unique=True))
    tips = [v for v in ["0", *parents] if not any(v in before for before in parents.values())]
    return parents | {"new": tips}


@settings(deadline=None, derandomize=True)
@given(histories(), st.data())
def test_one_change_is_always_among_the_suspects(parents, data):
    culprit = data.draw(st.sampled_from(list(parents)))
    broken = data.draw(st.sets(st.sampled_from(list(parents)[:-1]), max_size=4))
    suspects, _ = run(parents, from_on(parents, culprit), broken)
    assert culprit in suspects
    assert set(suspects[:-1]) <= broken


@settings(deadline=None, derandomize=True)
@given(histories(), st.data())
def test_whatever_the_answers_a_named_culprit_differs_from_a_measured_parent(parents, data):
    versions = st.sampled_from(["base", *list(parents)[:-1]])
    changed, broken = data.draw(st.sets(versions)) | {"new"}, data.draw(st.sets(versions))
    suspects, asked = run(parents, changed, broken)
    assert suspects[-1] in changed - broken
    if len(suspects) == 1:
        assert set(parents[suspects[0]]) & {"0", *asked} - changed - broken


FLAT = Answer(False)


def memory(rate):
    return Answer(True, "memory", rate)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (FLAT, FLAT, False),
        (FLAT, memory(50), True),
        (memory(100), memory(499), False),
        (memory(500), memory(100), True),
        (memory(1), Answer(True, "fds", 1), True),
        (Answer(True), Answer(True), False),
        (Answer(True), FLAT, True),
    ],
)
def test_what_counts_as_a_difference(one, other, expected):
    assert differ(one, other) == differ(other, one) == expected


@pytest.mark.parametrize(
    ("old", "middle", "new", "expected"),
    [
        (FLAT, memory(400), memory(1000), True),
        (FLAT, memory(90_000), memory(1000), True),
        (FLAT, memory(50), memory(1000), False),
        (memory(100), memory(300), memory(10_000), False),
        (memory(100), memory(3000), memory(10_000), True),
        (memory(100), FLAT, memory(10_000), False),
        (FLAT, Answer(True, "fds", 1), memory(1000), None),
        (FLAT, Answer(True), Answer(True), True),
        (FLAT, FLAT, Answer(True), False),
    ],
)
def test_which_end_a_version_is_like_in_either_direction(old, middle, new, expected):
    assert like_new(middle, old, new) == expected
    assert like_new(middle, new, old) == (None if expected is None else not expected)


@pytest.mark.parametrize(
    ("ran", "expected"),
    [
        (["b"], ["b"]),
        (["n", "a"], ["a", "b", "m", "n"]),
        (["a", "y", "n"], ["a", "x", "y", "z", "m", "n"]),
        (["a", "b", "y", "n"], ["a", "b", "m", "n"]),
        (["a", "b", "x"], ["a", "x"]),
        (["gone", "a"], ["a"]),
    ],
)
def test_shown_commits_lie_on_one_line_without_gaps(ran, expected):
    assert best_line(MERGED, ran) == expected
