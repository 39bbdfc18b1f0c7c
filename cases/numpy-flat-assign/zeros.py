"""Make the array, and assign nothing."""

import numpy as np
from workload import setup

__all__ = ["setup", "step"]


def step(state):
    np.zeros((3, 3))
