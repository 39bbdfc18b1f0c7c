"""The jitted branch takes the array as an argument."""

import jax
import numpy as np
from workload import setup

__all__ = ["setup", "step"]


def step(state):
    @jax.jit
    def lookup(table):
        return table[0]

    def choose(flag, table):
        return jax.lax.cond(flag, lookup, lambda table: np.float32(0), table)

    table = jax.device_put(np.ones(50_000, dtype=np.float32))
    jax.jit(choose)(True, table).block_until_ready()
