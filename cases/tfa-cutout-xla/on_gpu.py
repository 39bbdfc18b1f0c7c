"""The report's own run: 3,000-pixel images on a GPU."""

import os

import nvidia.cuda_nvcc

# XLA needs ptxas and libdevice, and looks for them only in a system-wide CUDA unless told.
os.environ["XLA_FLAGS"] = f"--xla_gpu_cuda_data_dir={nvidia.cuda_nvcc.__path__[0]}"
# From 2.12 on, TensorFlow names a library that it cannot load only when asked.
os.environ["TF_CPP_VMODULE"] = "dso_loader=1"

import tensorflow as tf
import workload

step = workload.step


def setup():
    if not tf.config.list_physical_devices("GPU"):
        raise RuntimeError("TensorFlow cannot use the GPU; its log, below, says why")
    return workload.build(size=3000)


def counters(state):
    used = tf.config.experimental.get_memory_info("GPU:0")["current"]
    return {**workload.counters(state), "gpu_bytes": used}
