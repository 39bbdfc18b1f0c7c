"""64 KiB leaked on every 5,000th step."""

import itertools

from native import leak


def setup():
    return itertools.count(1)


def step(state):
    if next(state) % 5000 == 0:
        leak(64 << 10)
