"""4 KiB leaked per step of a quarter of a second."""

import time

from native import leak


def setup():
    return None


def step(state):
    time.sleep(0.25)
    leak(4096)
