"""512 pairs of blocks are re-split at random; live bytes stay at exactly 32 MiB."""

import ctypes
import random

from native import libc

PAIR = 65536


def pair(n):
    a, b = libc.malloc(n), libc.malloc(PAIR - n)
    ctypes.memset(a, 1, n)
    ctypes.memset(b, 1, PAIR - n)
    return a, b


def setup():
    return random.Random(1), [pair(PAIR // 2) for _ in range(512)]


def step(state):
    r, slots = state
    i = r.randrange(512)
    old, slots[i] = slots[i], pair(r.randrange(64, PAIR - 64))
    for p in old:
        libc.free(p)
