"""The GPU path, against a stand-in for NVML. It has no card to run on here."""

import json
import os
import shutil
import subprocess

import pytest

NVML = """
from types import SimpleNamespace
class NVMLError(Exception): pass
calls = []
def nvmlInit():
    if {broken}: raise NVMLError("Driver Not Loaded")
def nvmlShutdown(): pass
def nvmlDeviceGetHandleByIndex(index): return index
def nvmlDeviceGetName(handle): return "Test Card"
def nvmlDeviceGetUUID(handle): return "GPU-test"
def nvmlSystemGetDriverVersion(): return "1.2"
def nvmlDeviceGetComputeRunningProcesses(handle):
    return [SimpleNamespace(pid=1, usedGpuMemory=10**12)]
def nvmlDeviceGetMemoryInfo(handle):
    calls.append(1)
    return SimpleNamespace(used=10**9 + 1000 * len(calls))
"""
GPU = ("run", "toy@2.8.0", "--variant", "same-name")


@pytest.fixture
def card(project):
    def install(broken=False):
        (project.folder / "pynvml.py").write_text(NVML.format(broken=broken))
        project.env["PYTHONPATH"] = str(project.folder)
        project.env.pop("CUDA_VISIBLE_DEVICES", None)
        project.edit("case.toml", 'role = "control"', 'role = "reported"\ngpu = true')

    return install


@pytest.mark.parametrize(
    ("env", "named"), [({}, "NVIDIA driver"), ({"LEAKBENCH_CONTAINER": "1"}, "Container Toolkit")]
)
def test_no_driver_is_no_hardware_before_any_download(project, card, env, named):
    card(broken=True)
    cache = project.folder / "cache"
    [row] = project.json(*GPU, code=3, env=env | {"LEAKBENCH_CACHE": str(cache)})["measurements"]
    assert (row["status"], row["verdict"], row["reproduced"]) == ("no-hardware", None, None)
    assert named in row["reason"]
    assert not list(cache.glob("leakbench-downloads/*"))


def test_a_workload_that_stays_on_the_cpu_gives_no_gpu_result(project, card):
    card()
    [row] = project.json(*GPU, code=3)["measurements"]
    assert row["status"] == "no-hardware"
    assert "CPU result" in row["reason"]


def test_gpu_growth_is_found_and_kept_apart_from_cpu_results(project, card):
    card()
    project.plant(
        "state[0] += 4096 * (os.environ['CUDA_VISIBLE_DEVICES'] == 'GPU-test')", "return [0]"
    )
    with (project.case / "workload.py").open("a") as file:
        file.write("def counters(state):\n    return {'gpu_bytes': state[0]}\n")
    cpu, gpu = project.json("run", "toy@2.8.0")["measurements"]
    assert (cpu["gpu"], cpu["resource"]) == (None, None)
    assert (gpu["gpu"], gpu["driver"], gpu["resource"]) == ("Test Card", "1.2", "gpu")
    assert gpu["growth_per_step"] == pytest.approx(4096, rel=0.01)
    trace = (project.results / "tester/traces/toy/2.8.0/same-name.jsonl").read_text()
    # Not process 1's figure, nor what the card held before the run.
    assert [json.loads(line)["device"] for line in trace.splitlines()[1:3]] == [1000, 2000]


@pytest.mark.skipif(not os.environ.get("LEAKBENCH_TEST_GPU_LOCKS"), reason="opt-in: 10 GB")
@pytest.mark.parametrize("case", ["tfa-cutout-xla", "gpflow-scipy-minimize"])
def test_the_gpu_locks_install_with_the_libraries_that_tensorflow_wants(case):
    from leakbench.catalog import Catalog
    from leakbench.environments.builds.from_lock import environment
    from leakbench.environments.cache import Cache

    # Without a card TensorFlow loads none of them, so load each one here.
    script = """
import ctypes, glob, sys, tensorflow as tf
info = tf.sysconfig.get_build_info()
major = info["cuda_version"].split(".")[0]
folders = [sys.prefix + "/lib", *glob.glob(sys.prefix + "/lib/*/site-packages/nvidia/*/lib")]
for name in ("cudart.so." + major, "cublas.so." + major, "cudnn.so." + info["cudnn_version"],
             "cufft.so", "cusolver.so", "cusparse.so"):
    ctypes.CDLL([path for f in folders for path in glob.glob(f + "/lib" + name + "*")][0])
import on_gpu
on_gpu.setup()
"""
    loaded = Catalog().case(case)
    variant = loaded.variants["gpu"]
    for pin in (pin for pin in loaded.pins if variant in pin.variants):
        with environment(pin.lock_for(variant), Cache()) as prefix:
            env = {"LD_LIBRARY_PATH": str(prefix / "lib"), "CUDA_VISIBLE_DEVICES": "-1"}
            argv = [prefix / "bin/python", "-B", "-c", script]
            ran = subprocess.run(argv, cwd=loaded.folder, env=env, capture_output=True, text=True)
        assert "RuntimeError: TensorFlow cannot use the GPU" in ran.stderr, pin.label


# The card's use is a number in a file, which the workload raises; or it rises with the clock.
CARD_BY_FILE = """
import os, time
def nvmlDeviceGetMemoryInfo(handle):
    return SimpleNamespace(used=os.path.getsize("card") + int({by_clock} * time.monotonic()))
"""


@pytest.mark.parametrize(
    ("step", "by_clock", "verdict"),
    [("os.write(state, b'x' * 100)", 0, "growing"), ("pass", 10**7, "flat")],
    ids=["its own", "another's"],
)
def test_check_reads_the_driver_and_tells_whose_growth_it_is(
    project, card, step, by_clock, verdict
):
    card()
    with (project.folder / "pynvml.py").open("a") as file:
        file.write(CARD_BY_FILE.format(by_clock=by_clock))
    (project.folder / "card").touch()
    project.plant(f"{step}; time.sleep(0.001)", "return os.open('card', os.O_WRONLY)")
    found = project.json("check", "cases/toy/workload.py", "--budget=4", code=verdict == "growing")
    assert (found["verdict"], found["resource"]) == (verdict, "gpu" if by_clock == 0 else None)


def test_the_users_library_path_is_extended_and_not_replaced(project, card):
    card()
    project.plant("raise SystemExit(os.environ['LD_LIBRARY_PATH'])")
    [row] = project.json(*GPU, code=3, env={"LD_LIBRARY_PATH": "/usr/lib64-nvidia"})["measurements"]
    assert "<env>/lib:/usr/lib64-nvidia" in row["reason"]


# A stand-in for the driver's library. Its memory is the length of the file "card".
CUDA = r"""
#include <stdlib.h>
#include <unistd.h>
static long used, block;
int cuInit(int flags) { return getenv("NO_DEVICE") ? 100 : 0; }
int cuGetErrorString(int code, const char **text) { *text = "no CUDA-capable device"; return 0; }
int cuDeviceGet(int *device, int number) { return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return truncate("card", 0); }
int cuCtxSetCurrent(void *context) { return 0; }
int cuMemAlloc_v2(long *at, long size) { return truncate("card", used += block = size); }
int cuMemFree_v2(long at) { return truncate("card", used -= block); }
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize(
    ("counts", "env", "code", "words"),
    [
        (True, {}, 0, "works on Test Card"),
        (False, {}, 3, "does not work"),
        (True, {"NO_DEVICE": "1"}, 3, "cuInit failed with 100: no CUDA-capable device"),
    ],
    ids=["working", "blind", "failing"],
)
def test_the_self_test_says_whether_measuring_works(project, card, counts, env, code, words):
    card()
    with (project.folder / "pynvml.py").open("a") as file:
        reading = CARD_BY_FILE.format(by_clock=0)
        file.write(reading if counts else reading.replace('os.path.getsize("card")', "0"))
    (project.folder / "card").touch()
    build = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", project.folder / "libcuda.so.1"]
    subprocess.run(build, input=CUDA, text=True, check=True)
    env = env | {"LD_LIBRARY_PATH": str(project.folder)}
    assert words in project.leakbench("self-test", code=code, env=env).stdout


def test_a_gpu_run_keeps_cudas_cache_and_shows_the_frameworks_own_reason(project, card):
    card()
    say = "print('libcudnn is missing', os.environ['CUDA_CACHE_PATH']); raise OSError('no card')"
    project.plant("pass", say)
    [row] = project.json(*GPU, code=3)["measurements"]
    assert "libcudnn is missing <cache>/" in row["reason"]


def test_a_variant_sets_the_time_for_its_setup(project):
    project.plant("pass", "time.sleep(600)")
    project.edit("case.toml", 'role = "control"', 'role = "control"\nsetup_budget = 1')
    [row] = project.json(*GPU, code=3)["measurements"]
    assert (row["status"], row["reason"]) == ("capped", "setup() did not finish within 1 s")
