"""A cache of 10,000 values that starts to fill at step 30,000."""

import collections
import itertools


def setup():
    return itertools.count(), collections.deque(maxlen=10_000)


def step(state):
    numbers, cache = state
    if next(numbers) >= 30_000:
        cache.append(bytes(1024))
