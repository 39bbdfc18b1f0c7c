"""malloc(32), written, never freed."""

from native import leak


def setup():
    return None


def step(state):
    leak(32)
