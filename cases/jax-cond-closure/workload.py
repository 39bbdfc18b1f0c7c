"""Compile and run a throwaway conditional whose jitted branch closes over a constant."""

import jax
import numpy as np


def setup():
    jax.config.update("jax_platforms", "cpu")


def step(state):
    table = jax.device_put(np.ones(50_000, dtype=np.float32))

    @jax.jit
    def lookup():
        return table[0]

    def choose(flag):
        return jax.lax.cond(flag, lookup, lambda: np.float32(0))

    jax.jit(choose)(True).block_until_ready()
