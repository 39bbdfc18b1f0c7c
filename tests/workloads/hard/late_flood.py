"""Nothing for 200,000 steps, then 256 KiB leaked per step."""

import itertools

from native import leak


def setup():
    return itertools.count()


def step(state):
    if next(state) >= 200_000:
        leak(256 << 10)
