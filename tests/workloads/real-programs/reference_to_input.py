"""Each call keeps a reference to its input (bottleneck 351, fixed in 1.3.4).

With one input no bytes are lost, but any real program loses every array that it passes.
"""

import bottleneck
import numpy as np


def setup():
    return np.random.rand(10_000).astype(">f4")


def step(data):
    bottleneck.nanmedian(data)
