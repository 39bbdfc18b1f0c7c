"""Take a working copy of a small table with named columns."""

import pandas as pd


def setup():
    return pd.DataFrame({"price": [9.5, 12.0, 7.25], "quantity": [3, 1, 8]})


def step(orders):
    orders.copy()
