"""malloc(1 MiB), written, never freed."""

from native import leak


def setup():
    return None


def step(state):
    leak(1048576)
