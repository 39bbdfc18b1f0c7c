"""A bounded cache that is full after 15 s."""

import functools
import itertools
import time


@functools.lru_cache(10_000)
def fetch(n):
    time.sleep(0.0015)
    return bytes(500)


def setup():
    return itertools.count()


def step(numbers):
    fetch(next(numbers))
