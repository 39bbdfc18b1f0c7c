"""A pool that starts threads on demand, up to 48."""

import collections
import time
from concurrent.futures import ThreadPoolExecutor


def setup():
    return ThreadPoolExecutor(48), collections.deque()


def step(state):
    pool, waiting = state
    waiting.append(pool.submit(time.sleep, 0.005))
    if len(waiting) > 64:
        waiting.popleft().result()
