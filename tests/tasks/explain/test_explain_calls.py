"""`leakbench explain` on planted leaks whose answer is a call: who loses, writes or keeps it."""

import json
import re

import pytest
from support import ROOT

from leakbench.measuring.runtimes.base import PROBES

pytestmark = pytest.mark.network("explain fetches memray")

LIBRARY = """
import ctypes, time
libc = ctypes.CDLL(None)
libc.malloc.restype = libc.strdup.restype = ctypes.c_void_p
def lose(items):
    time.sleep(0.001)  # fewer steps are quicker to look through
    for item in items:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(item))
class Wrapper:
    "Holds its object out of sight, as an extension's type does."
    def __init__(self, item):
        lose([item])
        self.address = id(item)
    def __del__(self):
        if self.address:
            ctypes.pythonapi.Py_DecRef(ctypes.c_void_p(self.address))
def export(wrapper):
    wrapper.address = None
def frame():
    return Frame((None,) * len(arena) * 900, (None,) * len(arena) * 800)
class Frame:
    def __init__(self, *blocks):
        self.blocks = blocks
def convert():
    time.sleep(0.001)
    class Array:
        pass
    return Array().__class__.__name__
registry, unused = [], []
class Tensor:
    "Its native memory is freed at the library's next call."
    def __init__(self):
        self.data, self.address = bytes(5000), libc.strdup(b"x" * 5000)
    def __del__(self):
        unused.append(self.address)
def fit():
    while unused:
        libc.free(ctypes.c_void_p(unused.pop()))
    registry.append(Tensor())
class Shape:
    "Shares its native block, which goes with the last share."
    def __init__(self, size):
        self.address, self.shares = libc.strdup(b"x" * size), 1
    def __del__(self):
        if self.shares == 1:
            libc.free(ctypes.c_void_p(self.address))
def identify(shape):
    time.sleep(0.001)
    shape.shares += 1
def forget(size):
    time.sleep(0.001)
    libc.strdup(b"x" * size)
arena = [0]
def run(size):
    if size > arena[0]:
        arena[0] = size
        ctypes.memset(libc.malloc(size), 1, size)
"""


@pytest.fixture
def explain(project):
    """Of a workload with that step, which may use the installed package `lib`."""
    (packages := project.folder / "site-packages").mkdir()
    (packages / "lib.py").write_text(LIBRARY)

    def run(source, code=0):
        head = f"import gc, os, sys; sys.path.append({str(packages)!r}); import lib"
        (project.folder / "planted.py").write_text(f"{head}\n{source}\ndef setup():\n    return []")
        return project.json("explain", "planted.py", "--budget", 4, code=code)

    return run


def test_the_call_that_loses_a_wrapper_is_named_and_not_the_one_that_wraps(explain):
    found = explain(
        "def rows():\n    return bytes(len(sys.path) + 3000)\n"
        "def step(state):\n    data = rows()\n    wrapper = lib.Wrapper(data)\n"
        "    lib.export(wrapper)"
    )
    assert "made at planted.py:3 in rows" in found["summary"]
    assert "lost during the call of export (lib.py) at planted.py:7 in step" in found["summary"]
    assert "reference bytes lib export" in found["signature"]


@pytest.mark.parametrize("step", ["def step(state):\n   ", "async def step(state):\n   "])
def test_the_line_that_loses_a_helpers_result_is_named_once(explain, step):
    helper = "def texts():\n    return [os.urandom(500).hex() for _ in range(3)]\n"
    other = (
        "\n    len(name()); len(name())\ndef name():\n    text = str(os.times())\n    return text"
    )
    summary = explain(f"{helper}{step} lib.lose(texts()){other}")["summary"]
    made, _, lost = summary.partition(", and lost during ")
    assert made.count("planted.py:3 in texts") == summary.count("planted.py:3") == 1
    assert "planted.py:5 in step (`lib.lose(texts())`)" in lost


def test_no_step_is_cut_short_where_its_code_would_go_on_in_the_fork(explain, project):
    log = project.folder / "log"
    explain(
        "PID = os.getpid()\n"
        f"def note():\n    if os.getpid() != PID:\n        open({str(log)!r}, 'w').close()\n"
        "class Swallows:\n    def __del__(self):\n        pass\n"
        "def step(state):\n    Swallows()\n    note()\n"
        "    try:\n        lib.lose([os.urandom(2000)])\n    finally:\n        note()"
    )
    assert not log.exists()


def test_a_lost_tuple_is_not_put_down_to_the_tuples_inside_it(explain):
    summary = explain("def step(state):\n    one = lib.frame()\n    lib.lose([(one,)])")["summary"]
    assert summary.startswith("tuple objects that hold lib.Frame objects pile up")
    assert "made at planted.py:4 in step (`lib.lose([(one,)])`), and lost" in summary


def test_the_call_that_keeps_another_lines_native_memory_is_named(explain):
    found = explain("def step(state):\n    shape = lib.Shape(30_000)\n    lib.identify(shape)")
    allocated, _, kept = found["summary"].partition(", but stays only after ")
    assert "allocated at planted.py:3 in step" in allocated
    assert kept.startswith("the call of identify (lib.py) at planted.py:4 in step")


def test_a_second_native_leak_is_not_said_to_keep_the_first(explain):
    found = explain("def step(state):\n    lib.forget(30_000)\n    lib.forget(33_000)")
    assert [one["share"] for one in found["findings"]] == pytest.approx([0.52, 0.48], abs=0.03)
    assert "stays only" not in json.dumps(found)


def test_lost_objects_that_point_to_no_library_get_their_native_maker(project):
    workload = ROOT / "tests/workloads/later-reports/multidict/workload.py"
    found = project.json("explain", workload, "--with=multidict==6.2.0", "--budget=4")
    assert found["kind"] == "reference"
    assert "by the native function _dict_set_number under multidict_update" in found["summary"]
    assert found["signature"] == ["line int multidict update"]


def test_with_the_collector_off_only_the_workloads_cycles_count(explain):
    found = explain("gc.disable()\ndef step(state):\n    lib.convert()")
    assert "so copies of the class lib.convert.Array are never freed" in found["summary"]
    assert found["signature"] == ["cycles lib convert"]
    assert sum(one["bytes_per_step"] for one in found["types"]) < 1.2 * found["growth_per_step"]
    assert not {"set", "array.array"} & {one["name"] for one in found["types"]}


@pytest.fixture
def neighbour(project):
    project.host = "a neighbour in /dev/shm"


SHARED_FILES = (
    "import os, time\nos.makedirs('/dev/shm/ours', exist_ok=True)\n"
    "def step(state):\n    state.append(bytes(100)); time.sleep(0.005)\n"
    "    open(f'/dev/shm/ours/{len(state)}', 'wb').write(bytes(16_384))"
)


def test_the_workloads_own_shared_files_lead(explain, project):
    project.host = "its own /dev/shm"
    found = explain(SHARED_FILES)
    assert found["summary"].startswith("Files pile up in /dev/shm/ours")
    assert "during planted.py:6 in step" in found["summary"]
    assert found["growth_per_step"] == pytest.approx(16_384, rel=0.1)


def test_files_that_cannot_be_told_from_a_neighbours_are_a_doubt_as_in_check(explain, neighbour):
    found = explain(SHARED_FILES)
    assert found["summary"].startswith("bytes objects pile up in state")
    assert any("keeps writing to /dev/shm" in note for note in found["notes"])


def test_a_first_step_that_loads_much_is_no_cause(explain):
    found = explain("def step(state):\n    lib.run(80_000_000)", code=3)
    assert re.search(r"The first step took (79|80)\S* MB", found["summary"])
    assert "the call of run (lib.py) at planted.py:3" in found["summary"]


def test_an_arena_that_took_memory_once_is_named_with_the_call(explain):
    found = explain(
        "def step(state):\n    state[:] = [sum(state) + 1]\n"
        "    lib.run(80_000_000 if state == [3] else 1000)"
    )
    assert (found["kind"], found["growth_per_step"]) == ("pool", 0)
    assert re.search(r"native code under lib took (79|80)\S* MB", found["summary"])
    assert "taken during the call of run (lib.py) at planted.py:4" in found["summary"]


def test_a_failed_native_pass_is_told_and_the_line_is_still_named(explain):
    found = explain(
        "import ctypes\ndef step(state):\n    assert 'memray' not in sys.modules\n"
        "    ctypes.pythonapi.PyMem_Malloc(2000)"
    )
    assert "allocated at planted.py:5 in step" in found["summary"]
    assert "the run that follows native code failed" in found["summary"]
    assert found["findings"][0]["inferred"]
    assert "AssertionError" in found["notes"][-1]


def test_an_arena_that_doubles_has_the_rate_of_what_goes_into_it(explain):
    found = explain(
        "import ctypes\nblank = ctypes.pythonapi.PyBytes_FromStringAndSize\n"
        "blank.restype, used = ctypes.py_object, [0]\n"
        "def step(state):\n    if not state or used[0] == len(state[-1]):\n"
        "        state.append(blank(None, ctypes.c_size_t(4096 << len(state)))); used[0] = 0\n"
        "    ctypes.memset(id(state[-1]) + bytes.__basicsize__ - 1 + used[0], 1, 4096)\n"
        "    used[0] += 4096"
    )
    assert found["growth_per_step"] == pytest.approx(4096, rel=0.1)


def test_a_holder_is_credited_with_native_memory_that_is_freed_later(explain):
    [finding] = explain("def step(state):\n    lib.fit()")["findings"]
    assert finding["holders"] == ["lib.registry"]
    assert finding["share"] > 0.9


def test_pages_of_a_mapped_file_are_told_from_growth(explain, project):
    (data := project.folder / "rows.bin").write_bytes(bytes(64_000_000))
    found = explain(
        f"import mmap\nfile = open({str(data)!r}, 'r+b')\nrows = mmap.mmap(file.fileno(), 0)\n"
        "def step(state):\n    rows[::4096]",
        code=3,
    )
    assert "RSS rose by 64 MB in pages of the mapped file rows.bin" in found["summary"]


def test_twin_lists_that_each_step_replaces_are_both_named(explain):
    found = explain(
        "import time\nclass Metric:\n    pass\n"
        "metric = Metric(); metric.preds, metric.target = [], []\n"
        "def step(state):\n    time.sleep(0.001)\n"
        "    metric.preds = [*metric.preds, bytes(5000)]\n"
        "    metric.target = [*metric.target, bytearray(5000)]"
    )
    names = {name for one in found["findings"] for name in one["holders"]}
    assert names == {"planted.metric.preds", "planted.metric.target"}


def test_lists_that_are_replaced_together_are_all_in_the_summary(explain):
    summary = explain(
        "import time\nclass Metric:\n    pass\n"
        "metric = Metric(); metric.preds, metric.target = [], []\n"
        "def step(state):\n    time.sleep(0.001)\n"
        "    for name in ('preds', 'target'):\n"
        "        setattr(metric, name, [*getattr(metric, name), os.urandom(5000)])"
    )["summary"]
    assert "planted.metric.preds" in summary
    assert "planted.metric.target" in summary
    assert "allocated at planted.py:9 in step" in summary


def test_lost_methods_are_not_mixed_with_the_probes_own(explain):
    found = explain("def step(state):\n    lib.lose([lib.Frame(bytes(2000)).__init__])")
    assert found["summary"].startswith("method objects that hold lib.Frame objects")
    assert "leakbench" not in json.dumps(found)


def test_a_census_counts_none_of_the_probes_calls_as_lost(project):
    (project.folder / "census.py").write_text(
        "from leakbench_probe.inspection.inspector import Inspector\n"
        "from leakbench_probe.inspection.orders import TakeCensus\n"
        "inspector = [Inspector()]\n"
        "def count(probe):\n"
        "    TakeCensus().carry_out(probe)\n"
        "    return probe.objects.censuses[-1].roots\n"
        "print(*(root.name for root in count(inspector.pop()) if root.kind == 'native'))"
    )
    env = {"PYTHONPATH": str(PROBES)}
    lost = project.run("python", "census.py", env=env).stdout.split()
    assert "dict" in lost  # the interpreter's own
    assert "method" not in lost


def test_the_walk_of_mallocs_blocks_goes_on_past_one_that_was_reused_meanwhile(project):
    (project.folder / "walk.py").write_text(
        "import ctypes\nfrom leakbench_probe.inspection import blocks\n"
        "texts, copy, copies = [str(n) * 20 for n in range(100_000)], blocks._copy, []\n"
        "def spoiling(target, source, length):\n"
        "    copies.append(copy(target, source, length))\n"
        "    if len(copies) == 2:\n        ctypes.memset(target, 0x55, 16)\n"
        "blocks._copy = spoiling\n"
        "found = list(blocks.Blocks({id(str): str}).addresses)\n"
        "print(len(found) - len(set(found)), len(set(map(id, texts)) - set(found)))"
    )
    env = {"PYTHONPATH": str(PROBES), "PYTHONMALLOC": "malloc"}
    assert project.run("python", "walk.py", env=env).stdout.split() == ["0", "0"]
