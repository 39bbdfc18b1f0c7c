"""What `explain` concludes from given facts."""

import datetime
import re

import pytest
from support import ROOT

from leakbench.catalog import Catalog
from leakbench.probes.leakbench_probe.inspection.trend import Window, rises
from leakbench.reporters.explanations import evidence
from leakbench.reporters.markdown.explain import explanation_comment
from leakbench.results.explanations import (
    Chain,
    Explanation,
    Finding,
    explained_pins,
    load_explanation,
)
from leakbench.results.store import Store
from leakbench.tasks.explain.calls import site_of
from leakbench.tasks.explain.explain import Explained
from leakbench.tasks.explain.facts import (
    PYTHON,
    USER,
    Calls,
    Kept,
    Lost,
    Memray,
    ObjectFacts,
    Place,
    Process,
    Rise,
    Site,
    Stack,
)
from leakbench.tasks.explain.known import recognised
from leakbench.tasks.explain.once import after_a_jump
from leakbench.tasks.explain.owners import with_owned
from leakbench.tasks.explain.phrases import Cause, origin
from leakbench.tasks.explain.references import reference_causes
from leakbench.tasks.explain.stacks import stack_causes, unseen_share
from leakbench.tasks.explain.symbols import readable

CATALOG, STORE = Catalog([ROOT / "cases"]), Store([ROOT / "results"])
DATE = datetime.datetime(2025, 1, 2, tzinfo=datetime.UTC)


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_RNvCs15kBYyAo9fc_7mycrate7example", "mycrate::example"),
        ("_ZN3bpe5model10merge_word17h0123456789abcdefE", "bpe::model::merge_word"),
        ("_$LT$bpe..Bpe$LT$T$GT$$u20$as$u20$a..Model$GT$::run::h0123456789abcdef", "bpe::Bpe::run"),
        ("void xla::Cache<std::pair<int, int> >::Add<int>(int const&) const", "xla::Cache::Add"),
        ("operator new(unsigned long)", "operator new"),
        ("__pyx_pw_4h5py_3h5d_9DatasetID_5read", "h5py.h5d.DatasetID.read"),
        ("grow_table.isra.0", "grow_table"),
    ],
)
def test_symbols_read_as_in_their_source(symbol, name):
    assert readable(symbol) == name


@pytest.mark.parametrize(
    ("first", "second", "grows"),
    [
        ([0, 500, 1000], [1000, 2000, 3000], True),
        ([0, 0, 2**20], [2**20, 3 * 2**20, 3 * 2**20], True),  # a buffer that doubles
        ([0, 900_000, 10**6], [10**6] * 3, False),  # a cache that has filled
        ([0, 9 * 10**6, 10**6], [10**6, 9 * 10**6, 3 * 10**6], False),  # a sawtooth
        ([0, 4000, 8000], [8000, 8100, 8200], False),  # a warm-up that fades
    ],
)
def test_what_counts_as_growth(first, second, grows):
    windows = [
        Window(steps, [{0: {"heap": value}} for value in values])
        for steps, values in ((100, first), (200, second))
    ]
    assert bool(rises(*windows)) is grows


def native(function, owner=""):
    return Place("<unknown>", 0, function, owner, native=True)


FRAMES = [
    Place("w.py", 9, "step", USER, "work()"),
    *map(native, ("arena_grow", "lookup", "insert", "load_table", "encode")),
    native("PyUnicode_New", PYTHON),
]


def causes(*stacks):
    memray = Memray(1000, 2000, {"heap": 48_000}, list(stacks), FRAMES)
    return list(stack_causes(memray, {"heap": 16}, 16, True, None))


def test_a_buffer_that_doubles_is_found_whoever_fills_it_and_warm_up_drops_out():
    [cause] = causes(
        Stack(16_000, 0, 1, "MALLOC", [1, 2, 0]),
        Stack(0, 32_000, 1, "MALLOC", [1, 3, 0]),
        Stack(900_000, 100, 5000, "MALLOC", [4, 0]),
    )
    assert cause.finding.share == pytest.approx(1)
    assert "allocates in arena_grow" in cause.finding.what
    assert "w.py:9 in step (`work()`)" in cause.finding.where


@pytest.mark.parametrize(
    ("functions", "named"),
    [
        ("c10::alloc_cpu at::detail::empty_cpu at::_ops::empty::call ops::blur", "ops::blur"),
        ("Image::Image pybind11::cpp_function::dispatcher", "Image::Image"),
        ("pybind11::cpp_function::initialize", "pybind11::cpp_function::initialize"),
    ],
)
def test_a_frameworks_allocator_and_glue_are_neither_the_cause_nor_its_signature(functions, named):
    frames = [*map(native, functions.split()), FRAMES[0]]
    stack = Stack(16_000, 32_000, 1, "MALLOC", list(range(len(frames))))
    memray = Memray(1000, 2000, {"heap": 48_000}, [stack], frames)
    [cause] = stack_causes(memray, {"heap": 16}, 16, True, None)
    assert cause.finding.what.endswith(f"allocates in {named}.")
    assert cause.signature == [f"native {named}"]


def test_one_stack_of_many_is_given_as_an_example():
    [cause] = causes(*(Stack(5000, 10_000, 1, "MALLOC", [index, 0]) for index in (1, 2, 3)))
    assert "allocates in many places, such as arena_grow" in cause.finding.what


def test_native_code_is_not_blamed_for_python_objects():
    stack = Stack(16_000, 32_000, 3, "PYMALLOC_MALLOC", [6, 5, 0])
    assert causes(stack) == []
    assert unseen_share(Memray(1000, 2000, {"heap": 48_000}, [stack], FRAMES)) == 0


def test_a_line_that_allocates_what_another_frees_is_not_the_one():
    gains = {1: 40_000_000, 2: 1100, 3: -40_000_000}
    sites = [Site(n, Place("w.py", line, "step", USER), None, []) for line, n in gains.items()]
    assert site_of(Calls(1100, sites)).line.line == 2


def test_a_frame_without_a_line_gives_way_to_the_users_line():
    places = [Place("w.py", 0, "compiled", USER), FRAMES[0]]
    assert origin(places, "made") == "made at w.py:9 in step (`work()`), down in w.py in compiled"


def test_two_shortened_chains_keep_the_link_at_which_they_part():
    links = [["state", "[0]", ".vocab", one, "Pool", "dict", "int"] for one in ("Words", "Shapes")]
    finding = Finding(kind="holder", share=1, what="", holders=["a", "b"])
    chains = [Chain("int", one, 5) for one in links]
    blocks = evidence(Explanation(date=DATE, steps=9, findings=[finding], chains=chains))
    assert [block.lines for block in blocks] == [
        ["state", "...", f"-> {one}", "-> Pool", "-> dict   <- grows", "-> int"]
        for one in ("Words", "Shapes")
    ]


@pytest.mark.parametrize(("function", "share"), [("mem.Pool.alloc", 0.9), ("mem.Table.add", 0.4)])
def test_a_class_that_has_the_growing_container_is_credited_with_its_own_blocks(function, share):
    held = Cause(Finding(kind="holder", share=0.4, what="."), places=FRAMES, inside="Pool")
    blocks = Finding(kind="native", share=0.5, what=".", frames=[f"{function} (mem.cpp:1)"])
    [cause], left = with_owned([held], [Cause(blocks, places=FRAMES)])
    assert (cause.finding.share, cause.finding.inferred) == (share, not left)


@pytest.mark.parametrize(("late", "jump"), [(4000, True), (4 * 10**8, False)])
def test_one_large_jump_is_not_a_rate(late, jump):
    taken = {"heap": 10**9, "written": 10**9, "mapped": 0}
    rises = [Rise(0, "heap", 2 * 10**8, late, steady=False)]
    facts = ObjectFacts(20, 40, 60, 1, rises, [], ({}, {}), {}, {}, taken, {})
    assert ("100 B a step for 40 steps" in after_a_jump(facts)) is jump


def test_a_class_that_is_lost_through_its_method_is_known_as_the_class():
    kept = Kept("lib.Meta", "class Model", [], ["method", ".__self__: class Model"])
    lost = Lost("method", 60, 6000, [Place("lib/a.py", 3, "Meta.__new__", "lib"), FRAMES[0]], kept)
    facts = ObjectFacts(20, 40, 60, 1, [], [], ({}, {}), {}, {}, {}, {})
    [cause] = reference_causes(Process([], [], [], None, 0, [lost], 0, None), facts, 100)
    assert cause.finding.what.startswith("Copies of the class Model pile up")
    assert set(cause.signature) == {"reference lib.Meta lib Meta.__new__"}


def stored(name):
    case = CATALOG.case(name)
    return [load_explanation(STORE, one, case.pin(pin)) for one, pin in explained_pins(STORE, name)]


def known(folder, signature, version, imported=("dateutil",)):
    (info := folder / f"python_dateutil-{version}.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: python-dateutil\nVersion: {version}\n")
    (info / "RECORD").write_text("dateutil/__init__.py,,\n")
    (folder / "dateutil").mkdir()
    (folder / "dateutil/__init__.py").touch()
    found = Explained(Explanation(date=DATE, steps=9, signature=signature), {str(folder): imported})
    return recognised(found, CATALOG, STORE).known_case


@pytest.mark.parametrize(
    ("same_cause", "version", "imported", "matches"),
    [
        (True, "2.7.3", ["dateutil"], True),
        (True, "2.9.0", ["dateutil"], False),  # measured to be clean on both sides
        (True, "2.7.3", [], False),
        (False, "2.7.3", ["dateutil"], False),
    ],
)
def test_a_known_case_takes_its_cause_and_its_package(
    tmp_path, same_cause, version, imported, matches
):
    signature = stored("dateutil-tzoffset-cache")[0].signature
    signature = signature if same_cause else ["holder dateutil gettz.__instances"]
    assert (known(tmp_path, signature, version, imported) is not None) is matches


def test_a_case_is_known_under_another_build_of_its_package(tmp_path):
    (info := tmp_path / "tensorflow-2.21.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: tensorflow\nVersion: 2.21.0\n")
    signature = next(filter(None, stored("tensorflow-keras-fit"))).signature
    found = Explained(Explanation(date=DATE, steps=9, signature=signature), {str(tmp_path): []})
    assert recognised(found, CATALOG, STORE).known_case == "tensorflow-keras-fit"


@pytest.mark.parametrize(
    ("calls", "case"),
    [(["map", "fetchall"], "duckdb-relation-map"), (["execute", "fetchall"], None)],
)
def test_a_line_is_known_by_most_of_the_calls_that_it_names(tmp_path, calls, case):
    (info := tmp_path / "duckdb-1.5.4.dist-info").mkdir()
    (info / "METADATA").write_text("Name: duckdb\nVersion: 1.5.4\n")
    signature = [f"line tuple duckdb {name}" for name in calls]
    found = Explained(Explanation(date=DATE, steps=9, signature=signature), {str(tmp_path): []})
    assert recognised(found, CATALOG, STORE).known_case == case


@pytest.mark.parametrize(
    ("python", "case"), [("3.12.1", "cpython-pathlib-intern"), ("3.13.0", None)]
)
def test_a_leak_of_the_interpreters_is_known_by_its_version(python, case):
    found = Explained(Explanation(date=DATE, steps=9, signature=["immortal str"]), {}, python)
    assert recognised(found, CATALOG, STORE).known_case == case


def test_every_leak_has_a_signature_that_todays_rule_could_give():
    for name in (case.name for case in CATALOG.cases() if case.spec.problem.kind == "leak"):
        for signature in (one.signature for one in stored(name)):
            assert signature, name
            assert not re.search(r"^native \S*(m|c|re)alloc\b", signature[0]), name


def test_no_two_cases_share_a_signature():
    owners = {}
    for name in CATALOG.names:
        for signature in (frozenset(one.signature) for one in stored(name) if one):
            assert not signature or owners.setdefault(signature, name) == name
    assert len(set(owners.values())) >= 9


def test_a_comment_keeps_quoted_code_and_escapes_the_rest():
    summary = "Made at <string>:1 in step (`x = a*b @team`), by *this*; ask `leakbench check`."
    assert explanation_comment(Explanation(date=DATE, steps=9, summary=summary)) == (
        r"Made at \<string\>:1 in step (`x = a*b @team`), by \*this\*;"
        " ask `leakbench check`.\n"
    )
