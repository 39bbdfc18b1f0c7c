"""Every 25th step briefly holds a random 0-128 MiB array."""

import random

import numpy as np


def setup():
    return {"i": 0, "r": random.Random(1)}


def step(state):
    state["i"] += 1
    if state["i"] % 25 == 0:
        np.ones(state["r"].randrange(16 << 20))
