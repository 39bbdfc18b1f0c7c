"""`leakbench check` on known rates, live: a replay of recorded samples cannot see the probe."""

import json

import pytest
from support import ROOT

pytestmark = pytest.mark.quick

FOLDER = ROOT / "tests/workloads/calibration"
TRUTH = json.loads((FOLDER / "truth.json").read_text())


@pytest.mark.parametrize("name", ["py_1k", "malloc_1k", "mmap_private", "in_child", "fd"])
def test_a_leak_is_found_at_its_rate(project, name):
    found = project.json("check", FOLDER / f"{name}.py", "--max-memory=100MB", code=1)
    assert (found["verdict"], found["resource"]) == ("growing", TRUTH[name]["resource"])
    # malloc adds 16 bytes to a block.
    assert found["growth_per_step"] == pytest.approx(TRUTH[name]["bytes_per_step"] or 1, rel=0.03)
    assert (found["status"], found["peak_bytes"] < 100e6) == ("ok", True)


@pytest.mark.parametrize(("name", "verdict"), [("cycles", "flat"), ("lru_1000", "plateau")])
def test_what_is_bounded_passes(project, name, verdict):
    found = project.json("check", FOLDER / f"{name}.py", "--budget=8")
    assert (found["verdict"], found["resource"], found["reason"]) == (verdict, None, None)
