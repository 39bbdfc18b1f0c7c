"""A ring of fixed size, whose pages are written for the first time."""

import itertools
import mmap

SIZE = 256 << 20


def setup():
    return mmap.mmap(-1, SIZE), itertools.count()


def step(state):
    ring, numbers = state
    at = next(numbers) * 256 % SIZE
    ring[at : at + 256] = b"x" * 256
