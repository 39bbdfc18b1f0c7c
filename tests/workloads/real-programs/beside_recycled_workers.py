"""1 kB a step in the parent, beside a pool that replaces its workers."""

import multiprocessing

IN_WORKER = []


def task(size):
    IN_WORKER.append(b"x" * size)
    return size


def setup():
    return multiprocessing.Pool(2, maxtasksperchild=200), []


def step(state):
    pool, kept = state
    pool.map(task, [20_000] * 4, 1)
    kept.append(bytearray(1000))
