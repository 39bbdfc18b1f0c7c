"""Exactly 1 MB in each step of 3 s."""

import time


def setup():
    return []


def step(kept):
    time.sleep(3)
    kept.append(bytearray(1_000_000))
