"""Several cards, and the frameworks' own counters, against stand-ins."""

import mmap
import os
import sys
from types import SimpleNamespace as Stub

import pytest

from leakbench.errors import NoHardware
from leakbench.measuring import gpu
from leakbench.probes.leakbench_probe.gauge.gpu import in_use
from leakbench.trace import Sample

# A card's use is the size of the file named by its UUID. Card 0 is not ours to read.
NVML = """
import os
from types import SimpleNamespace
class NVMLError(Exception): pass
nvmlInit = nvmlShutdown = lambda: None
nvmlSystemGetDriverVersion = lambda: "1.2"
nvmlDeviceGetCount = lambda: 3
nvmlDeviceGetUUID = nvmlDeviceGetName = lambda handle: handle
def nvmlDeviceGetHandleByIndex(index):
    if not index: raise NVMLError("Insufficient Permissions")
    return ["GPU-aaaa", "GPU-bbbb"][index - 1]
def nvmlDeviceGetHandleByUUID(uuid):
    if not os.path.exists(uuid): raise NVMLError("Not Found")
    return uuid
def nvmlDeviceGetMemoryInfo(handle):
    if not os.path.exists(handle): raise NVMLError("GPU is lost")
    return SimpleNamespace(used=os.path.getsize(handle))
def nvmlDeviceGetComputeRunningProcesses(handle):
    return [SimpleNamespace(pid=1, usedGpuMemory=nvmlDeviceGetMemoryInfo(handle).used)]
"""
USING = Sample(step=1, device=1)


def use(uuid, size):
    with open(uuid, "w") as file:
        file.truncate(size)


@pytest.fixture
def cards(tmp_path, monkeypatch):
    """Gives a function that opens them, as for a workload with this CUDA_VISIBLE_DEVICES."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gpu, "in_container", lambda: False)
    (tmp_path / "pynvml.py").write_text(NVML)
    exec(NVML, nvml := {})
    for uuid in ("GPU-aaaa", "GPU-bbbb", "MIG-cccc"):
        use(uuid, 0)

    def opened(visible=None, first_only=False):
        found = gpu.Gpu(Stub(**nvml), visible, first_only)
        found.start(found.uuid if first_only else visible)
        return found

    return opened


@pytest.mark.parametrize(
    ("visible", "gained", "doubted"),
    [
        (None, 11, "0 (Insufficient Permissions)"),
        ("0", 11, "0 (Insufficient Permissions)"),  # CUDA's first may be any of NVML's
        ("GPU-bb", 10, ""),
        ("GPU-aaaa, GPU-aa,-1,GPU-bbbb", 1, ""),
        ("MIG-cccc", 100, ""),
        ("GPU-gone,GPU-bbbb", 10, "GPU-gone (Not Found)"),
    ],
)
def test_which_cards_are_read(cards, visible, gained, doubted):
    found = cards(visible)
    for uuid, size in {"GPU-aaaa": 1, "GPU-bbbb": 10, "MIG-cccc": 100}.items():
        use(uuid, size)
    assert found.gained() == found.held_by([1]) == gained
    doubt = found.doubt(USING, [], False)
    assert doubted in doubt if doubted else doubt is None
    assert found.doubt(Sample(step=1), [], False) is None


def test_a_variant_gets_one_card_of_those_that_it_may_use(cards):
    chosen = [cards(visible, first_only=True) for visible in (None, "1,0", "GPU-b")]
    assert [one.uuid for one in chosen] == ["GPU-aaaa", "GPU-bbbb", "GPU-bbbb"]
    assert not any(one.doubt(USING, [], True) for one in chosen)
    for visible in ("2", "GPU-gone"):
        with pytest.raises(NoHardware, match=visible):
            cards(visible, first_only=True)
    assert all(map(gpu.hides_all, ["", "-1,0", "NoDevFiles"]))


def test_a_card_that_is_lost_drops_no_other(cards):
    found = cards("GPU-aaaa,GPU-bbbb")
    use("GPU-aaaa", 5)
    assert found.gained() == 5
    os.remove("GPU-aaaa")
    use("GPU-bbbb", 20)
    assert (found.gained(), found.held_by([1])) == (25, 20)
    assert "GPU-aaaa (GPU is lost)" in found.doubt(USING, [], True)


def test_a_reserved_card_without_a_counter_is_a_doubt(cards):
    found, reserved = cards("GPU-aaaa"), Sample(step=1, device=10**9)
    assert found.doubt(reserved, [os.getpid()], True) is None
    use(library := "libtensorflow_framework.so.2", 1)
    with open(library, "r+b") as file, mmap.mmap(file.fileno(), 1):
        assert "has reserved" in found.doubt(reserved, [os.getpid()], True)
        for seen in (Sample(step=1, device=10**9, gpu=5), Sample(step=1, device=0)):
            assert found.doubt(seen, [os.getpid()], True) is None


def tensorflow(started=True, **counters):
    def devices(kind):
        assert started
        return [Stub(name=f"/device:{kind}:{number}") for number in range(2)]

    return {
        "tensorflow": Stub(
            config=Stub(experimental=Stub(list_logical_devices=devices, **counters))
        ),
        "tensorflow.python.eager.context": Stub(_context=Stub(_initialized=started)),
    }


def jax(**stats):
    def backend(name):
        device = Stub(platform=name.replace("cuda", "gpu"), memory_stats=lambda: stats[name])
        return Stub(local_devices=lambda: [device])

    return {"jax._src.xla_bridge": Stub(_backends={name: backend(name) for name in stats})}


NEW = tensorflow(get_memory_info=lambda name: {"current": 1 + int(name[-1]), "peak": 99})
TORCH = Stub(is_initialized=lambda: True, device_count=lambda: 1, memory_allocated=lambda _: 100)


@pytest.mark.parametrize(
    ("modules", "size", "unseen"),
    [
        ({}, None, ""),
        (NEW, 3, ""),
        (tensorflow(get_memory_usage=lambda name: 4), 8, ""),
        (tensorflow(), None, "TensorFlow"),
        (tensorflow(started=False), None, ""),
        (jax(), None, ""),
        (jax(cpu=None), None, ""),
        (jax(cpu=None, cuda={"bytes_in_use": 20}), 20, ""),
        (jax(cuda={"bytes_in_use": -1}), None, "JAX"),
        (NEW | jax(cuda=None), 3, "JAX"),
        (NEW | jax(cuda={"bytes_in_use": 20}) | {"torch": Stub(cuda=TORCH)}, 123, ""),
    ],
)
def test_only_a_framework_that_has_started_is_asked(monkeypatch, modules, size, unseen):
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    found, why = in_use()
    assert (found, (why or "").partition(" ")[0]) == (size, unseen)


JAX = """
import sys, time
from types import SimpleNamespace as Stub
stats = {{"bytes_in_use": 0}}
device = Stub(platform="gpu", memory_stats=lambda: {stats})
backend = Stub(local_devices=lambda: [device])
sys.modules["jax._src.xla_bridge"] = Stub(_backends={{"cuda": backend}})
def setup(): pass
def step(state): stats["bytes_in_use"] += {leak}
"""


@pytest.mark.parametrize(
    ("stats", "leak", "visible", "verdict", "doubt"),
    [
        ("stats", 4096, "0", "growing", None),
        ("stats", 0, "0", "inconclusive", "Insufficient Permissions"),
        ("None", 4096, "GPU-aaaa", "inconclusive", "JAX did not say"),
    ],
)
def test_a_check_rests_on_the_counter(project, cards, stats, leak, visible, verdict, doubt):
    (project.folder / "w.py").write_text(JAX.format(stats=stats, leak=leak))
    env = {"PYTHONPATH": str(project.folder), "CUDA_VISIBLE_DEVICES": visible}
    found = project.json("check", "w.py", "--budget=2", env=env, code=3 if doubt else 1)
    assert (found["verdict"], found["resource"]) == (verdict, None if doubt else "gpu")
    assert not doubt or doubt in str(found["doubts"])


IN_A_CHILD = """
import multiprocessing
from in_each import step as work
def setup(): return multiprocessing.get_context("spawn").Pool(1)
def step(pool): pool.apply(work, [None])
"""


def test_a_child_s_counter_is_added_to_the_workload_s(project, cards):
    (project.folder / "in_each.py").write_text(JAX.format(stats="stats", leak=4096))
    (project.folder / "w.py").write_text(IN_A_CHILD)
    env = {"PYTHONPATH": str(project.folder), "CUDA_VISIBLE_DEVICES": "GPU-aaaa"}
    found = project.json("check", "w.py", "--budget=3", env=env, code=1)
    assert (found["resource"], found["growth_per_step"]) == ("gpu", 4096)
