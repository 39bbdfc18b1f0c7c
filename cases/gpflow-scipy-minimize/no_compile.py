"""Fit eagerly, so that no graph is built."""

import gpflow
import workload

setup, counters = workload.setup, workload.counters


def step(random):
    model = workload.model_of(workload.window(random))
    workload.fit(model, gpflow.optimizers.Scipy(), compile=False)
