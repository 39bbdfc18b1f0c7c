"""malloc(1 KiB), written, never freed."""

from native import leak


def setup():
    return None


def step(state):
    leak(1024)
