"""malloc(1 MiB), never written or freed."""

from native import libc


def setup():
    return None


def step(state):
    libc.malloc(2**20)
