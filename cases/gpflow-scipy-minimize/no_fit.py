"""Build each model and evaluate its loss, without an optimizer."""

import workload

setup, counters = workload.setup, workload.counters


def step(random):
    workload.model_of(workload.window(random)).training_loss()
