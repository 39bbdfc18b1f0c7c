import pytest

HOLDERS = {
    "a cached property": (
        """
import functools
class Dataset:
    def __init__(self):
        self.rows = bytearray(5000)
    @property
    @functools.lru_cache(None)
    def size(self):
        return len(self.rows)
def step(state):
    Dataset().size
""",
        "planted.Dataset",
        "functools.lru_cache around Dataset.size",
    ),
    "a global": (
        """
class Graph:
    def __init__(self):
        self.nodes = [[n] for n in range(20)]
registry = {}
def step(state):
    graph = Graph()
    registry[len(registry)] = lambda: graph
    state[:] = [bytearray(1_000_000)]  # larger, but replaced every time
""",
        "planted.Graph",
        "global planted.registry",
    ),
    "a missing decref": (
        """
import ctypes
class Token:
    pass
def step(state):
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(Token()))
""",
        "planted.Token",
        "native code",
    ),
}


def explain(project, source, *options, code=0):
    (project.folder / "planted.py").write_text(f"{source}\ndef setup():\n    return []\n")
    arguments = ("explain", "planted.py", "--budget", 1, *options)
    return project.json(*arguments, code=code)


@pytest.mark.parametrize(("source", "kind", "holder"), HOLDERS.values(), ids=HOLDERS)
def test_names_the_type_the_holder_and_the_line(project, source, kind, holder):
    found = explain(project, source)
    counts = {entry["name"]: entry["count_per_step"] for entry in found["types"]}
    assert counts[kind] == pytest.approx(1, rel=0.05)
    assert found["chains"][0]["type"] == kind
    assert any(holder in link for link in found["chains"][0]["links"])
    assert found["lines"][0]["frames"][0].startswith("planted.py:")


def test_a_native_leak_gets_a_native_stack(project):
    found = explain(
        project,
        "import ctypes\ncopy = ctypes.CDLL(None).strdup\ndef step(state):\n    copy(b'x' * 5000)",
    )
    assert found["types"] == []
    assert found["native"][0]["bytes_per_step"] == pytest.approx(5001, rel=0.05)
    assert "strdup" in found["native"][0]["frames"][0]


def test_a_clean_workload_accuses_nothing(project):
    found = explain(project, "def step(state):\n    state[:] = [[n] for n in range(100)]", code=3)
    assert (found["kind"], found["accounted"], found["findings"]) == ("unknown", 0, [])
    assert [found[key] for key in ("types", "chains", "lines", "native")] == [[]] * 4


def test_a_workload_that_raises_has_no_answer(project):
    (project.folder / "w.py").write_text("def setup(): pass\ndef step(state): 1 / 0")
    assert "ZeroDivisionError" in project.leakbench("explain", "w.py", code=3).stderr


def test_a_pins_explanation_is_stored(project):
    assert (
        "What holds dateutil.tz.tz.tzoffset"
        in project.leakbench("explain", "toy@2.7.5", "--budget", 1).stdout
    )
    stored = (project.results / "tester/explanations/toy/2.7.5.jsonl").read_text()
    assert "__instances" in stored
    assert str(project.folder) not in stored
