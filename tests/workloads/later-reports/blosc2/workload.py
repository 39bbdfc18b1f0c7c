"""Compress a buffer of sensor readings."""

import blosc2
import numpy as np


def setup():
    changes = np.random.default_rng(0).integers(-3, 4, 16_384)
    return changes.cumsum().astype(np.int32).tobytes()


def step(readings):
    blosc2.compress2(readings, clevel=5, typesize=4, nthreads=1)
