"""64 B leaked per step; after one step in five, 32 MiB stay live until the next."""

import random

from native import leak


def setup():
    return {"random": random.Random(5)}


def step(state):
    state["buffer"] = bytes(32 << 20) if state["random"].random() < 0.2 else None
    leak(56)
