"""8 KiB leaked on one step in 1,000, at random."""

import random

from native import leak


def setup():
    return random.Random(3)


def step(state):
    if state.random() < 0.001:
        leak(8 << 10)
