"""1 MiB mapped per step, never touched and never unmapped."""

import mmap


def setup():
    return []


def step(state):
    state.append(mmap.mmap(-1, 1 << 20, flags=mmap.MAP_PRIVATE))
