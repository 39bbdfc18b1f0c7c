"""One live buffer is replaced by another of random size, 0-1 MiB."""

import random


def setup():
    return {"r": random.Random(2), "buf": None}


def step(state):
    state["buf"] = b"x" * state["r"].randrange(1 << 20)
