"""A bounded lru_cache that is full after 100,000 steps."""

import functools
import itertools


def setup():
    return itertools.count(), functools.lru_cache(100_000)(lambda key: bytes(200))


def step(state):
    keys, lookup = state
    lookup(next(keys))
