"""Summarises recent trades; leaks because each batch is joined to an untrimmed ledger."""

import time

import numpy as np
import pandas as pd


def trades(rng):
    return pd.DataFrame({"desk": rng.integers(0, 12, 200), "value": rng.normal(100, 9, 200)})


def setup():
    rng = np.random.default_rng(5)
    return {"rng": rng, "ledger": trades(rng)}


def step(state):
    state["ledger"] = pd.concat([state["ledger"], trades(state["rng"])], ignore_index=True)
    state["ledger"].tail(1000).groupby("desk")["value"].mean()
    time.sleep(0.04)
