"""Unset the dataset's largest attributes before dropping it."""

import workload

setup, counters = workload.setup, workload.counters


def step(frame):
    dataset = workload.step(frame)
    dataset.index = dataset.data = None
