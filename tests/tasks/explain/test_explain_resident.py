"""`leakbench explain` where nothing leaks and yet memory fills."""

import re

import pytest

pytestmark = pytest.mark.network("explain fetches memray")

WORKERS = """
import itertools, multiprocessing
TEXTS = {}
def lengths(start):
    return sum([len(TEXTS[index % len(TEXTS)]) for index in range(start, start + 200)])
def setup():
    return multiprocessing.get_context("fork").Pool(1), itertools.count(0, 200)
def step(state):
    state[0].apply(lengths, (next(state[1]),))
"""
BURST = """
def setup():
    return []
def step(kept):
    if len(kept) < 3:
        blocks = [b"x" * (999 + len(kept)) for _ in range(150_000 * (len(kept) == 2))]
        kept.append(b"x" * (20_000 + len(blocks) // 10))  # at the top, so the heap cannot shrink
"""
ONLY_UNDER_MALLOC = """
import os
def setup():
    pass
def step(_):
    assert os.environ["PYTHONMALLOC"] == "malloc"
"""


def explain(project, source, code):
    (project.folder / "w.py").write_text(source)
    return project.json("explain", "w.py", "--budget=10", code=code)


def test_pages_that_a_worker_copies_are_named_with_the_line_that_reads_them(project):
    found = explain(project, WORKERS.format("[f'{n:04000}' for n in range(25_000)]"), code=0)
    copied = re.search(r"but (\S+) MB that the program shared with 1 forked", found["summary"])
    assert 32 < float(copied[1]) < 110
    assert "copied during w.py:5" in found["summary"]
    assert (found["kind"], found["growth_per_step"], found["known_case"]) == ("pool", 0, None)


def test_copied_pages_lead_where_they_dwarf_a_leak_and_the_leak_is_told_too(project):
    source = WORKERS.format("[f'{n:04000}' for n in range(25_000)]")
    found = explain(project, f"{source}    KEPT.append(bytes(500))\nKEPT = []", code=0)
    assert "that the program shared with 1 forked" in found["summary"]
    assert found["growth_per_step"] == pytest.approx(550, rel=0.2)
    assert "bytes objects pile up in w.KEPT" in found["notes"][0]


def test_a_worker_that_reads_one_large_object_copies_nothing(project):
    assert explain(project, WORKERS.format("['x' * 10**8]"), code=3)["findings"] == []


def test_freed_pages_that_malloc_keeps_are_named_with_what_gives_them_back(project):
    summary = explain(project, BURST, code=0)["summary"]
    returned = re.search(r"malloc_trim\(0\) gave back (\S+) MB", summary)
    assert float(returned[1]) == pytest.approx(158, rel=0.05)


def test_a_failed_search_for_pages_is_told(project):
    [note] = explain(project, ONLY_UNDER_MALLOC, code=3)["notes"]
    assert note.startswith("The run that looks for copied and freed pages failed: crashed")
