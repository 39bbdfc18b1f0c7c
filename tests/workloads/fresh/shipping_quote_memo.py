"""Memoises shipping quotes; clean because lru_cache stops at 16384 entries."""

import functools
import random
import time


@functools.lru_cache(maxsize=16_384)
def quote(postcode, grams):
    base = 2.5 + postcode % 17 * 0.2 + grams / 900
    return {"standard": round(base, 2), "express": round(base * 1.8, 2)}


def setup():
    return random.Random(11)


def step(rng):
    quote(rng.randrange(10_000, 99_999), rng.randrange(50, 5000))
    time.sleep(0.003)
