"""One private anonymous page mapped, written, never unmapped."""

import ctypes

from native import libc


def setup():
    return None


def step(state):
    ctypes.memset(libc.mmap(None, 4096, 3, 0x22, -1, 0), 1, 4096)
