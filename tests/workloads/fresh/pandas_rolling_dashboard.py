"""Reports on a window of requests; clean because the frame is cut to its last 80000 rows."""

import time

import numpy as np
import pandas as pd


def batch(rng):
    return pd.DataFrame({"route": rng.integers(0, 40, 800), "ms": rng.exponential(30, 800)})


def setup():
    rng = np.random.default_rng(9)
    return {"rng": rng, "window": batch(rng)}


def step(state):
    joined = pd.concat([state["window"], batch(state["rng"])], ignore_index=True)
    state["window"] = joined.tail(80_000).copy()
    state["window"].groupby("route")["ms"].agg(["mean", "max"])
    time.sleep(0.05)
