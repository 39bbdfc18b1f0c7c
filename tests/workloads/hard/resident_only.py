"""A 200 MB buffer from setup() is touched a page at a time: RSS rises, live bytes do not."""

import ctypes

from native import libc

SIZE = 200_000_000


def setup():
    return {"buffer": libc.malloc(SIZE), "offset": 0}


def step(state):
    ctypes.memset(state["buffer"] + state["offset"], 1, 1)
    state["offset"] = (state["offset"] + 4096) % SIZE
