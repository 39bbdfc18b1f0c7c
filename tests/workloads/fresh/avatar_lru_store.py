"""Caches avatars in a hand-written LRU; clean because it evicts beyond 600 entries."""

import collections
import os
import random
import time

CAPACITY = 600


def setup():
    return collections.OrderedDict()


def step(cache):
    user = random.randrange(20_000)
    if user not in cache:
        cache[user] = os.urandom(random.randint(10_000, 50_000))
    cache.move_to_end(user)
    if len(cache) > CAPACITY:
        cache.popitem(last=False)
    time.sleep(0.015)
