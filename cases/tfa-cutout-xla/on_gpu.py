"""The report's own run: 3,000-pixel images on a GPU."""

import importlib.util
import os

# XLA needs ptxas and libdevice, and looks for them only in a system-wide CUDA unless told.
compiler = importlib.util.find_spec("nvidia.cuda_nvcc").submodule_search_locations[0]
os.environ["XLA_FLAGS"] = f"--xla_gpu_cuda_data_dir={compiler}"

import tensorflow as tf  # noqa: E402
import workload  # noqa: E402

step = workload.step


def setup():
    if not tf.config.list_physical_devices("GPU"):
        raise RuntimeError("TensorFlow cannot use the GPU; the driver may be too old for its CUDA")
    return workload.build(size=3000)


def counters(state):
    used = tf.config.experimental.get_memory_info("GPU:0")["current"]
    return {**workload.counters(state), "gpu_bytes": used}
