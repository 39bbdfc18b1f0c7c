"""The Julia probe and its environments, on a real Julia. No test asks Julia's own server."""

import shutil
import socket
from pathlib import Path
from uuid import uuid4

import pytest
from msgspec.structs import replace
from packaging.version import Version
from runtime_support import JuliaServer, local_server, measure, plant
from support import ROOT

from leakbench.catalog.lock import JuliaPackage, read_lock
from leakbench.environments.cache import Cache
from leakbench.environments.languages.julia_packages import julia_environment, libcurl_needed
from leakbench.progress import SILENT
from leakbench.trace import read_trace

CASE = "diffeqflux-gc-churn"
LOCKS = ROOT / "cases" / CASE / "locks"
_REAL = read_lock(LOCKS / "julia-1.9.4.toml")
LOCK = replace(_REAL, julia=[], request=replace(_REAL.request, julia=[]))
DATES = JuliaPackage(name="Dates", version="", uuid="ade2ca70-3891-5945-98fb-dc099432e06a")
UNFORCED = 'env = { LEAKBENCH_FORCE_GC = "0" }'
HOARDING = "using Hoard\nsetup() = Hoard.KEPT\nstep(kept) = push!(kept, zeros(100))\n"
INTERVAL = 5600 * 1024 * 8  # Julia's default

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

PHASED = """
const DROPPED = Ref(UInt8[])
drop(megabytes) = foreach(_ -> DROPPED[] = zeros(UInt8, 1000), 1:megabytes * 1000)
drop(900)
setup() = (drop(300); Ref(600))
step(megabytes) = (drop(megabytes[]); megabytes[] = 1)
"""

# Julia closes an idle connection after 30 s, in the midst of a real build. This one does at once.
CLOSING = """
import Downloads
downloader = Downloads.Downloader(grace=0.1)
Downloads.download(ENV["JULIA_PKG_SERVER"] * "/registries"; downloader)
foreach(sleep, [0.2, 0.1, 0.1])
"""


@pytest.fixture
def server(project):
    project.env |= {"JULIA_PKG_OFFLINE": "true"}  # until `running` says where to ask
    return JuliaServer(project.folder / "server")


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


def test_collections_are_counted_in_the_phase_that_sets_them_off(project):
    plant(project, LOCK, "workload.jl", PHASED, top=UNFORCED)
    project.leakbench("run", "planted")
    counters = last_sample(project, "planted", "1", "reported").counters
    dropped = {"load_": 900e6, "setup_": 300e6, "first_": 600e6, "startup_": 1800e6}
    dropped |= {"later_": 319e6, "": 919e6}
    for phase, size in dropped.items():
        allocated = counters[f"{phase}gc_allocated_bytes"]
        assert size <= allocated < 1.2 * size, phase  # each array has a header
        assert counters[f"{phase}gc_collections"] == pytest.approx(allocated / INTERVAL, abs=1.5)
        assert counters[f"{phase}gc_median_collected"] == pytest.approx(INTERVAL, rel=0.02), phase
        assert counters[f"{phase}gc_pause_seconds"] > 0


@pytest.mark.parametrize("path", sorted(LOCKS.iterdir()), ids=lambda path: path.stem)
def test_the_cases_packages_are_the_same_at_each_pin_and_all_have_a_hash(path):
    packages = read_lock(path).julia
    assert packages == _REAL.julia
    assert all(len(package.tree) == 40 for package in packages)


@pytest.mark.parametrize("path", sorted(LOCKS.iterdir()), ids=lambda path: path.stem)
def test_the_cases_libcurl_suits_its_julia(path):
    assert libcurl_needed(read_lock(path)) is None


@pytest.mark.parametrize(
    ("julia", "libcurl", "needed"),
    [
        ("1.6.5", "7.88.1", None),
        ("1.9.4", "8.23.0", "libcurl<8.10"),
        ("1.11.7", "8.10.0", "libcurl<8.10"),
        ("1.12.1", "8.10.1", "libcurl>=8.11"),
        ("1.12.1", "8.11.0", None),
    ],
)
def test_which_libcurl_a_julia_needs(julia, libcurl, needed):
    conda = [
        replace(LOCK.conda[0], name=name, version=version)
        for name, version in (("julia", julia), ("libcurl", libcurl))
    ]
    assert libcurl_needed(replace(LOCK, conda=conda)) == needed


def test_offline_the_reported_workload_is_unbuildable_with_the_cause(project):
    arguments = (f"{CASE}@julia-1.9.4", "--variant", "reported")
    env = {"JULIA_PKG_OFFLINE": "true", "LEAKBENCH_CACHE": str(project.folder / "cache")}
    found = measure(project, *arguments, code=3, env=env)["reported"]
    assert (found["status"], found["reproduced"]) == ("unbuildable", None)
    assert "JULIA_PKG_OFFLINE" in found["reason"]


def test_a_server_that_refuses_is_a_skip_and_not_a_failure(project, server):
    plant(project, replace(LOCK, julia=[server.add("Absent")]), "workload.jl", "")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        found = measure(project, "planted", code=3, env=local_server(closed.getsockname()[1]))
    assert "package server is needed" in found["reported"]["reason"]
    failure = read_trace(project.results / "tester/traces/planted/1/reported.failed.jsonl")
    assert failure.run.unreachable


def test_a_lock_installs_by_hash_alone_over_http2_and_a_run_leaves_its_depot_alone(project, server):
    old = server.add("Old", "using Dates", files={"Project.toml": None})
    files = {"deps/build.jl": CLOSING + 'write("made.jl", "const KEPT = []")'}
    source = f'# {uuid4()}, so that it is built anew\nusing Old\ninclude("../deps/made.jl")'
    hoard = server.add("Hoard", source, needs=[old], files=files)
    server.add("Old", 'error("not the locked release")', version="1.1.0")
    lock = replace(LOCK, julia=[hoard, replace(old, deps=[DATES.name])])
    writing = 'mkpath(joinpath(DEPOT_PATH[1], "written"))\n'
    plant(project, lock, "workload.jl", writing + HOARDING)
    with server.running() as env:
        assert measure(project, "planted", env=env)["reported"]["reproduced"] is True
    locked = {f"/package/{item.uuid}/{item.tree}" for item in lock.julia}
    assert set(server.asked) - {"/registries"} == locked
    assert server.protocols == {"2"}
    with julia_environment(lock, Cache(), SILENT) as julia:
        assert not list(Path(julia.variables["JULIA_PROJECT"]).parent.rglob("written"))

    # Offline now. These options make Julia compile the packages again while it loads them.
    plant(project, lock, "workload.jl", HOARDING, top=f'{UNFORCED}\nargs = ["--check-bounds=yes"]')
    assert "compiled Hoard, Old again" in measure(project, "planted", code=3)["reported"]["reason"]


@pytest.mark.parametrize("fault", ["tampered", "absent", "unhashed", "incomplete"])
def test_a_lock_that_cannot_be_followed_is_unbuildable(project, server, fault):
    other = server.add("Other")
    hoard = server.add("Hoard", "const KEPT = []", needs=[other])
    packages = [hoard, other]
    if fault == "tampered":
        shutil.copy(server.archive(other), server.archive(hoard))
        words = f"Hoard 1.0.0 has the tree hash {other.tree}"
    elif fault == "absent":
        server.archive(hoard).unlink()
        words = "the server did not give Hoard 1.0.0"
    elif fault == "unhashed":
        packages, words = [replace(hoard, tree=""), other], "no tree hash for Hoard"
    else:
        packages, words = [hoard], "Hoard needs Other, which the lock lacks"
    plant(project, replace(LOCK, julia=packages), "workload.jl", HOARDING)
    with server.running() as env:
        found = measure(project, "planted", code=3, env=env)["reported"]
    assert (found["status"], found["reproduced"]) == ("unbuildable", None)
    assert words in found["reason"]


def test_substitutes_are_used_and_named_in_the_trace_but_never_unasked(project, server):
    artifacts = {"Artifacts.toml": f'[sizes]\ngit-tree-sha1 = "{"1" * 40}"\n'}
    source = 'using Pkg.Artifacts\nsize() = filesize(joinpath(artifact"sizes", "file"))'
    pkg = replace(DATES, name="Pkg", uuid="44cfe95a-1eb2-52ea-b672-e2afdf69b78f")
    sizes = server.add("Sizes", source, needs=[pkg], files=artifacts)
    hoard = server.add("Hoard")
    server.archive(hoard).unlink()
    files = {
        "hoard/src/Hoard.jl": "module Hoard\nconst KEPT = []\nend",
        "sizes/file": "12345",
        "all.toml": "format = 1\nsubstitute = [\n"
        '{ package = "Hoard", part = "source", folder = "hoard", about = "a stand-in" },\n'
        '{ package = "Sizes", part = "binaries", folder = "sizes", about = "built here." },\n'
        '{ package = "Unlocked", part = "source", folder = "none", about = "unused" }]',
    }
    for name, text in files.items():
        (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (project.folder / name).write_text(text)
    workload = HOARDING + "using Sizes\ncounters(_) = (; size=Sizes.size())"
    plant(project, replace(LOCK, julia=[hoard, sizes]), "workload.jl", workload)
    with server.running() as env:
        measure(project, "planted", env=env | {"LEAKBENCH_JULIA_SUBSTITUTES": "all.toml"})
        run = read_trace(project.results / "tester/traces/planted/1/reported.jsonl").run
        assert "did not give Hoard" in project.leakbench("run", "planted", code=3, env=env).stdout
    assert run.samples[-1].counters["size"] == 5
    assert run.substitutions == [
        "The source of Hoard: a stand-in.",
        "The binaries of Sizes: built here.",
    ]


def test_pin_locks_a_julia_package_with_all_it_needs_and_holds_the_rest(project, server):
    helper = server.add("Helper")
    first = server.add("Hoard", "const KEPT = []", needs=[helper])
    second = server.add("Hoard", "const KEPT = []", "1.1.0", needs=[helper, DATES])
    server.add("Helper", version="1.5.0")
    request = replace(LOCK.request, julia=["Hoard@1.0.0"])
    lock = replace(LOCK, version="1.0.0", julia=[helper, first], request=request)
    plant(project, lock, "workload.jl", HOARDING, package="Hoard")
    with server.running() as env:
        said = project.leakbench("pin", "planted", "1.1.0", "9.0.0", "--like", "1", code=3, env=env)
    locks = project.folder / "cases/planted/locks"
    assert read_lock(locks / "1.1.0.toml").julia == [helper, second]
    assert "nothing else" in said.stdout
    assert "no lock written for planted@9.0.0" in said.stderr
    assert not (locks / "9.0.0.toml").exists()


def test_pin_locks_another_julia_on_the_same_packages_with_a_libcurl_that_suits_it(project, server):
    # A neighbour without these leaves the solver free to take the newest libcurl.
    conda = [one for one in _REAL.conda if one.name not in ("curl", "libcurl", "krb5")]
    plant(project, replace(_REAL, conda=conda), "workload.jl", PLANTED, package="julia")
    project.leakbench("pin", "planted", "1.9.3")
    lock = read_lock(project.folder / "cases/planted/locks/julia-1.9.3.toml")
    assert Version(lock.versions()["libcurl"]) < Version("8.10")
    assert lock.request.conda == [
        "julia==1.9.3",
        "python=3.11",
    ]  # no limit for Julia 1.12 to inherit
    assert (lock.version, lock.versions()["julia"]) == ("1.9.3", "1.9.3")
    assert (lock.julia, lock.pypi) == (_REAL.julia, _REAL.pypi)
