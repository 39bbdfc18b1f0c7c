"""Searches vectors loaded on first use; clean because the slow load happens only once."""

import time

import numpy as np


def setup():
    return {"rng": np.random.default_rng(7), "index": None}


def step(state):
    rng = state["rng"]
    if state["index"] is None:
        time.sleep(1.5)  # stands in for reading from slow storage
        state["index"] = rng.standard_normal((150_000, 128), dtype=np.float32)
    scores = np.einsum("ij,j->i", state["index"], rng.standard_normal(128, dtype=np.float32))
    np.argpartition(scores, -10)[-10:].tolist()
    time.sleep(0.05)
