"""Build a small identity matrix (it assigns through the flat iterator)."""

import numpy as np


def setup():
    return None


def step(state):
    np.eye(3)
