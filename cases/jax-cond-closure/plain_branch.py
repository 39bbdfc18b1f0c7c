"""The branch closes over the array, but is not jitted itself."""

import jax
import numpy as np
from workload import setup

__all__ = ["setup", "step"]


def step(state):
    table = jax.device_put(np.ones(50_000, dtype=np.float32))

    def choose(flag):
        return jax.lax.cond(flag, lambda: table[0], lambda: np.float32(0))

    jax.jit(choose)(True).block_until_ready()
