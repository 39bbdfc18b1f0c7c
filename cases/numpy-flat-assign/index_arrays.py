"""Build the identity matrix without the flat iterator."""

import numpy as np
from workload import setup

__all__ = ["setup", "step"]


def step(state):
    np.zeros((3, 3))[np.diag_indices(3)] = 1
