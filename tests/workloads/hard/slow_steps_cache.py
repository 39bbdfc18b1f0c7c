"""A cache of 400 values of 64 KiB, at 10 ms a step."""

import collections
import time


def setup():
    return collections.deque(maxlen=400)


def step(state):
    time.sleep(0.01)
    state.append(bytes(64 << 10))
