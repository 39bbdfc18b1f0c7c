"""Build the frame, and export nothing."""

import pandas as pd
from workload import setup

__all__ = ["setup", "step"]


def step(column):
    pd.DataFrame({"a": column.copy(), "b": column * 2})
