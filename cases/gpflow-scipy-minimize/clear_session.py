"""Clear Keras's global state after each fit."""

import gpflow
import tensorflow as tf
import workload

setup, counters = workload.setup, workload.counters


def step(random):
    workload.fit(workload.model_of(workload.window(random)), gpflow.optimizers.Scipy())
    tf.keras.backend.clear_session()
