"""Serialise a fresh numeric frame to JSON and drop both."""

import numpy as np
import pandas as pd


def setup():
    return np.linspace(0.0, 1.0, 200)


def step(column):
    pd.DataFrame({"a": column.copy(), "b": column * 2}).to_json()
