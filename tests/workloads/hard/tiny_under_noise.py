"""32 B leaked per step, under a live buffer of 0 to 256 KiB."""

import random

from native import leak


def setup():
    return {"random": random.Random(4)}


def step(state):
    state["buffer"] = bytes(state["random"].randrange(256 << 10))
    leak(24)
