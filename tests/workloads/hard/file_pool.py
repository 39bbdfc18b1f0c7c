"""The last 200 files opened stay open."""

import collections
import os


def setup():
    return collections.deque()


def step(state):
    state.append(os.open(os.devnull, os.O_RDONLY))
    if len(state) > 200:
        os.close(state.popleft())
