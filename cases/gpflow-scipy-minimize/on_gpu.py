"""The same fits on a GPU, where the report ran them."""

import tensorflow as tf
import workload

step = workload.step


def setup():
    if not tf.config.list_logical_devices("GPU"):
        raise RuntimeError("TensorFlow cannot use the GPU; the driver may be too old for its CUDA")
    return workload.setup()


def counters(state):
    memory = tf.config.experimental.get_memory_info("GPU:0")
    return {**workload.counters(state), "gpu_bytes": memory["current"]}
