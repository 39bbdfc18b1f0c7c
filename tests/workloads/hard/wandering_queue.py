"""A queue of at most 300 values of 4 KiB, which grows or shrinks at random."""

import collections
import random


def setup():
    return random.Random(9), collections.deque(maxlen=300)


def step(state):
    coin, queue = state
    if coin.random() < 0.5:
        queue.append(bytes(4096))
    elif queue:
        queue.popleft()
