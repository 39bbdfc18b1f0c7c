"""A buffer gains 1 KiB per step, and is emptied after 1,000 to 20,000 steps."""

import random


def setup():
    return {"random": random.Random(8), "buffer": [], "limit": 9000}


def step(state):
    state["buffer"].append(bytes(1024))
    if len(state["buffer"]) == state["limit"]:
        state.update(buffer=[], limit=state["random"].randrange(1000, 20_000))
