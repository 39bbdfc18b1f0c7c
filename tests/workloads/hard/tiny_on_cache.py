"""32 B leaked per step, beside a cache of 20,000 values of 4 KiB."""

import collections

from native import leak


def setup():
    return collections.deque(maxlen=20_000)


def step(state):
    state.append(bytes(4096))
    leak(24)
