"""`trackmem_` benchmarks in a project's own suite, by stock asv's commands."""

import json
import math

import pytest
from asv_suite import CLEAN, LEAKING, Suite

from leakbench.results.outcome import outcome_of
from leakbench.tasks.trackmem.value import retained_bytes
from leakbench.trace import Doubt, Run, Sample

pytestmark = pytest.mark.slow("asv measures a whole suite")

KINDS = """
import asyncio, ctypes, importlib.util, os, pathlib, sys, threading, time
from asv_runner.benchmarks.mark import SkipNotImplemented, skip_benchmark, skip_for_params

leak_budget, leak_max_memory = 3, "200MB"
kept, calls = [], []
globals().update((f"constant_{number}", object()) for number in range(400))

def note(text):
    with open(os.environ["ASV_CONF_DIR"] + "/log", "a") as file:
        file.write(text + " ")

def setup(*params):
    calls.append("module")

class Hooks:
    params = ["clean", "leaks", "absent", "listed"]

    def setup_cache(self):
        pathlib.Path("data").touch()
        return 20_000

    def setup(self, size, kind):
        if kind == "absent":
            raise NotImplementedError
        assert calls == ["module"] and os.path.exists("data") and os.environ["COLOUR"] == "red"
        assert not any(map(importlib.util.find_spec, ["leakbench", "msgspec", "python_probe"]))
        note("up")

    def teardown(self, size, kind):
        note("down")

    @skip_for_params([("listed",)])
    def trackmem_it(self, size, kind):
        if kind == "leaks":
            kept.append(bytes(size))

class Async:
    async def setup(self):
        self.loop = asyncio.get_running_loop()

    async def trackmem_it(self):
        assert self.loop is asyncio.get_running_loop()
        kept.append(bytes(20_000))

def trackmem_descriptors():
    os.open("/dev/null", os.O_RDONLY)

def trackmem_threads():
    threading.Thread(target=threading.Event().wait).start()

class References:
    def setup(self):
        self.table = bytes(5000)

    def trackmem_it(self):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self.table))

def trackmem_skips():
    raise SkipNotImplemented

@skip_benchmark
def trackmem_left_out():
    pass

def trackmem_raises():
    raise ValueError("no such shelf")

def trackmem_exits():
    sys.exit(0)

def trackmem_generator():
    yield

def trackmem_hides_its_error():
    try:
        os.no_such_function()
    except Exception:
        pass

def trackmem_hangs():
    time.sleep(1000)
trackmem_hangs.timeout, trackmem_hangs.leak_budget = 1, 0.5

def trackmem_overdrawn():
    pass
trackmem_overdrawn.timeout = 2

class Closing:
    def teardown(self):
        raise OSError("cannot close")

    def trackmem_it(self):
        pass

class Shadowed:
    def setup(self):
        sys.path.insert(0, os.environ["ASV_CONF_DIR"])
        import shelf

    def trackmem_it(self):
        pass
"""


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    suite = Suite(tmp_path_factory.mktemp("kinds"), {"only": CLEAN})
    suite.write("kinds", KINDS)
    suite.run("leakbench init .")
    suite.output = suite.run("asv run --quick --launch-method forkserver", code=2)
    suite.values = {name[6:]: row[0] for name, row in suite.stored("only").items()}
    return suite


def test_parameters_and_hooks(kinds):
    clean, leaks, *skipped = kinds.values["Hooks.trackmem_it"]
    assert clean == 0 and leaks == pytest.approx(20_000, rel=0.02)
    assert [math.isnan(value) for value in skipped] == [True, True]
    assert (kinds.folder / "log").read_text() == "up down up down down "
    assert math.isnan(kinds.values["trackmem_skips"][0])
    assert "trackmem_left_out" not in kinds.values


@pytest.mark.parametrize(
    ("name", "least", "words"),
    [
        ("Async.trackmem_it", 20_000, "growing: live memory up"),
        ("trackmem_descriptors", 1, "open descriptors up 1 per call"),
        ("trackmem_threads", 1000, "threads and processes up"),
        ("References.trackmem_it", 5000, "lost references"),
    ],
)
def test_every_leak_is_above_zero(kinds, name, least, words):
    assert kinds.values[name][0] >= least and words in kinds.output


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("trackmem_raises", "raised ValueError: no such shelf"),
        ("trackmem_exits", "exited early"),
        ("trackmem_generator", "returned a generator"),
        ("trackmem_hides_its_error", "fails again and again with AttributeError"),
        ("trackmem_hangs", "timed out (timeout 1s)"),
        ("trackmem_overdrawn", "fewer than the timeout of 2"),
        ("Closing.trackmem_it", "cannot close"),
        ("Shadowed.trackmem_it", "the run imported py-shelf"),
    ],
)
def test_no_answer_is_a_failure_with_its_reason(kinds, name, words):
    assert kinds.values[name] in (None, [None]) and words in kinds.output


def test_a_leak_comes_and_goes_beside_their_timings(tmp_path):
    history = {"a": CLEAN, "b": CLEAN, "c": LEAKING, "d": LEAKING, "fixed": CLEAN}
    suite = Suite(tmp_path, history)
    code = """
        import os, shelf
        leak_budget, leak_max_memory = 3, "200MB"
        def time_put():
            shelf.put()
        def track_allocator():
            return len(os.environ["PYTHONMALLOC"] + os.environ.get("MALLOC_ARENA_MAX", ""))
        def trackmem_put():
            shelf.put()
        """
    suite.write("puts", code)
    suite.run("asv run --quick a^!")
    before = suite.stored("a")
    suite.run("leakbench init .")
    suite.run("asv run --bench trackmem_ a^!")
    assert {name: suite.stored("a")[name] for name in before} == before

    assert "PERFORMANCE DECREASED" in suite.run("asv continuous --bench track b c", code=1)
    assert suite.stored("c")["puts.track_allocator"][0] == before["puts.track_allocator"][0]
    found = suite.run("asv find a..d trackmem_put")
    assert f"regression found: {suite.git('rev-parse', 'c')[:8]}" in found
    assert "trackmem_put" not in suite.run("asv compare --only-changed c d")

    [regression] = suite.regressions()
    assert regression[0] == "puts.trackmem_put" and regression[5] == 0 and len(regression[6]) == 1
    benchmarks = json.loads((tmp_path / "html/index.json").read_text())["benchmarks"]
    assert benchmarks["puts.trackmem_put"]["unit"] == "bytes" and "puts.time_put" in benchmarks

    # As if the second leaking commit had read a fifth higher, and then twice as high.
    for rate, low, changed in ((24_000, 19_000, False), (40_000, 39_000, True)):
        suite.alter("d", "puts.trackmem_put", result=[rate], samples=[[low, rate]])
        assert ("| + " in suite.run("asv compare --only-changed c d")) == changed
        assert len(suite.regressions()[0][6]) == 1 + changed

    suite.run("asv run --bench trackmem_ fixed^!")
    assert "| - " in suite.run("asv compare --only-changed d fixed")
    assert suite.regressions() == []


def test_find_does_not_pass_over_a_parameter_with_no_answer(tmp_path):
    suite = Suite(tmp_path, dict.fromkeys("abc", CLEAN))
    suite.configure(".leakbench.trackmem")
    code = """
        params = [ValueError, NotImplementedError]
        def setup(error): raise error
        def trackmem_it(error): pass
        """
    suite.write("some", code)
    assert "Too many commits failed" in suite.run("asv find main trackmem_it", code=1)


def test_our_suites_plugin_in_theirs_and_an_existing_python(tmp_path):
    suite = Suite(tmp_path, {"only": CLEAN})
    suite.configure(".leakbench.asvplugin", ".leakbench.trackmem")
    suite.write("some", "leak_budget = 3\ndef time_it(): pass\ndef trackmem_it(): pass\n")
    suite.run("asv run --quick --python=same --set-commit-hash only --config asv.conf.json")
    values = {name: row[0][0] for name, row in suite.stored("only").items()}
    assert values["some.time_it"] > 0 and values["some.trackmem_it"] == 0
    suite.write("some", "def trackmem_it(extra): pass\n")
    assert "wrong number of arguments" in suite.run("asv check --python=same", code=1)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("bytes_per_step", "status", "doubt", "value"),
    [
        (0, "ok", None, 0),
        (0, "ok", "short", None),
        (0, "capped", None, None),
        (5000, "ok", "short", 5000),
        (5000, "capped", None, 5000),
        (5000, "crashed", None, None),
        (5000, "ok", "origin", None),
    ],
)
def test_the_value_of_a_run(bytes_per_step, status, doubt, value):
    samples = [
        Sample(step=step, seconds=step, heap=10**6 + bytes_per_step * step)
        for step in range(0, 4000, 100)
    ]
    run = Run(status=status, samples=samples, doubts=[Doubt(doubt, "")] if doubt else [])
    retained = retained_bytes(run, outcome_of(run))
    assert (retained and retained.rate) == value
