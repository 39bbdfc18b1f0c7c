"""The same fits on a GPU, where the report ran them."""

import os

import nvidia.cuda_nvcc

# Some kernels are compiled on first use, and TensorFlow must be told where libdevice is.
os.environ["XLA_FLAGS"] = f"--xla_gpu_cuda_data_dir={nvidia.cuda_nvcc.__path__[0]}"
# From 2.12 on, TensorFlow names a library that it cannot load only when asked.
os.environ["TF_CPP_VMODULE"] = "dso_loader=1"

import tensorflow as tf
import workload

step = workload.step


def setup():
    if not tf.config.list_logical_devices("GPU"):
        raise RuntimeError("TensorFlow cannot use the GPU; its log, below, says why")
    return workload.setup()


def counters(state):
    memory = tf.config.experimental.get_memory_info("GPU:0")
    return {**workload.counters(state), "gpu_bytes": memory["current"]}
