"""Counts words in spawned workers; clean because the vocabulary is fixed and small."""

import collections
import multiprocessing
import random
import time
from concurrent.futures import ProcessPoolExecutor


def setup():
    pool = ProcessPoolExecutor(2, mp_context=multiprocessing.get_context("spawn"))
    return pool, [f"word{i}" for i in range(3000)], collections.Counter()


def step(state):
    pool, vocabulary, totals = state
    documents = [random.choices(vocabulary, k=1500) for _ in range(4)]
    for counts in pool.map(collections.Counter, documents):
        totals.update(counts)
    time.sleep(0.05)
