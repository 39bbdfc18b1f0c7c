"""16 KiB shared anonymous mapping (what mmap.mmap(-1, n) makes), never unmapped."""

import ctypes

from native import libc


def setup():
    return None


def step(state):
    ctypes.memset(libc.mmap(None, 16384, 3, 0x21, -1, 0), 1, 16384)
