"""A memo of 2,000 possible keys, a few of them common and most of them rare."""

import random


def setup():
    return random.Random(7), {}


def step(state):
    keys, memo = state
    memo.setdefault(int(keys.paretovariate(0.7)) % 2000, bytes(500))
