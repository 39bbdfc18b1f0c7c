"""The first step loads a model; each then keeps 10 kB."""

import time


def setup():
    return []


def step(kept):
    if not kept:
        time.sleep(16)
    kept.append(bytearray(10_000))
