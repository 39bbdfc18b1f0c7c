"""256 B leaked per step, but only from step 50,000."""

import itertools

from native import leak


def setup():
    return itertools.count()


def step(state):
    if next(state) >= 50_000:
        leak(256)
