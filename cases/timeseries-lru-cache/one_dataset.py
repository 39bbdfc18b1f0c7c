"""Build one dataset, and read from it again and again."""

import workload

counters = workload.counters


def setup():
    return workload.step(workload.setup())


def step(dataset):
    for index in range(20):
        dataset[index]
