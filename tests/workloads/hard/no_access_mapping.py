"""1 MiB of addresses reserved per step, with no access rights."""

import mmap


def setup():
    return []


def step(state):
    state.append(mmap.mmap(-1, 1 << 20, flags=mmap.MAP_PRIVATE, prot=0))
