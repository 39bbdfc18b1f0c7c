"""1 KiB leak under a 0-1 MiB random live buffer and 0-4 MiB transients."""

import random

from native import leak


def setup():
    return {"r": random.Random(1), "buf": None}


def step(state):
    r = state["r"]
    b"x" * r.randrange(4 << 20)
    state["buf"] = b"x" * r.randrange(1 << 20)
    leak(1024)
