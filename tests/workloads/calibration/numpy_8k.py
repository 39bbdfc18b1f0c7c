"""An 8 KiB numpy buffer is kept per step (array header extra)."""

import numpy as np


def setup():
    return []


def step(state):
    state.append(np.ones(1024))
