"""The Julia probe and its environments, on a real Julia. No test asks Julia's own server."""

import socket

import pytest
from msgspec.structs import replace
from runtime_support import JuliaServer, local_server, measure, plant
from support import ROOT

from leakbench.catalog.lock import JuliaPackage, read_lock
from leakbench.trace import read_trace

CASE = "diffeqflux-gc-churn"
LOCK = read_lock(ROOT / "cases" / CASE / "locks/julia-1.9.4.toml")
UUID = "5d1c0b5e-7a55-4c8e-9d6e-0c3f6f1b2a47"

PLANTED = """
const MODE = get(ENV, "MODE", "leak")
setup() = (GC.enable(false); Any[])
function step(kept)
    MODE == "throw" && length(kept) == 25 && error("no \\"more\\" rööm")
    push!(kept, (zeros(UInt8, 1000), Libc.malloc(3000)))
    MODE == "fixed" && Libc.free(pop!(kept)[2])
end
counters(kept) = (; kept=length(kept))
"""


def last_sample(project, case, pin, variant):
    path = project.results / "tester/traces" / case / pin / f"{variant}.jsonl"
    return read_trace(path).run.samples[-1]


def test_a_planted_leak_is_told_from_its_fixed_twin(project):
    plant(project, LOCK, "workload.jl", PLANTED, ["fixed", "throw"])
    found = measure(project, "planted")

    assert (found["reported"]["verdict"], found["reported"]["reproduced"]) == ("growing", True)
    assert 1000 + 3000 <= found["reported"]["growth_per_step"] < 4400
    assert last_sample(project, "planted", "1", "reported").counters == {"kept": 320}
    assert found["fixed"]["verdict"] in ("flat", "plateau")
    assert found["fixed"]["reproduced"] is False
    assert (found["throw"]["status"], found["throw"]["steps"]) == ("crashed", 25)
    assert found["throw"]["reason"] == 'no "more" rööm (workload.jl:5)'


@pytest.mark.parametrize(
    ("source", "message"),
    [("setup() = (1 +\n", "incomplete"), ("setup() = 1\n", "needs a function `step`")],
)
def test_a_faulty_workload_gives_the_cause(project, source, message):
    plant(project, LOCK, "workload.jl", source)
    found = measure(project, "planted", code=3)["reported"]
    assert found["status"] == "crashed"
    assert message in found["reason"]


def test_the_model_finds_the_reported_collections_and_no_leak(project):
    found = measure(project, f"{CASE}@julia-1.9.4", "--variant", "model")["model"]
    assert (found["verdict"], found["reproduced"]) == ("flat", True)
    counters = last_sample(project, CASE, "julia-1.9.4", "model").counters
    assert counters["gc_median_collected"] == pytest.approx(5600 * 1024 * 8, rel=0.001)
    assert counters["gc_collections_per_gb"] == pytest.approx(21.8, rel=0.05)
    assert counters["gc_pause_seconds"] > 0
    # Loading collects less at a time, as it keeps a fifth: the phases are counted apart.
    assert counters["load_gc_median_collected"] == pytest.approx(0.8 * 45.875e6, rel=0.05)


def test_offline_the_reported_workload_is_unbuildable_with_the_cause(project):
    arguments = (f"{CASE}@julia-1.9.4", "--variant", "reported")
    found = measure(project, *arguments, code=3, env={"JULIA_PKG_OFFLINE": "true"})["reported"]
    assert (found["status"], found["reproduced"]) == ("unbuildable", None)
    assert "DiffEqFlux" in found["reason"]
    assert "JULIA_PKG_OFFLINE" in found["reason"]


def test_a_server_that_refuses_is_a_skip_and_not_a_failure(project):
    lock = replace(LOCK, julia=[JuliaPackage(name="Absent", version="1.0.0", uuid=UUID)])
    plant(project, lock, "workload.jl", "")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        found = measure(project, "planted", code=3, env=local_server(closed.getsockname()[1]))
    assert "package server is needed for Absent" in found["reported"]["reason"]
    failure = read_trace(project.results / "tester/traces/planted/1/reported.failed.jsonl")
    assert failure.run.unreachable


@pytest.mark.parametrize("tampered", [False, True])
def test_locked_packages_are_installed_only_with_their_tree_hash(project, tampered):
    server = JuliaServer(project.folder / "server")
    package = server.add("Hoard", UUID, "module Hoard\nconst KEPT = []\nend\n")
    lock = replace(LOCK, julia=[replace(package, tree="0" * 40) if tampered else package])
    source = "using Hoard\nsetup() = Hoard.KEPT\nstep(kept) = push!(kept, zeros(100))\n"
    plant(project, lock, "workload.jl", source)
    with server.running() as env:
        found = measure(project, "planted", code=3 if tampered else 0, env=env)["reported"]
    if tampered:
        assert found["status"] == "unbuildable"
        assert f"has the tree hash {package.tree}" in found["reason"]
    else:
        assert found["reproduced"] is True
