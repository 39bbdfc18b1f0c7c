"""Leave the encoding to the standard library."""

import json

import pandas as pd
from workload import setup

__all__ = ["setup", "step"]


def step(column):
    json.dumps(pd.DataFrame({"a": column.copy(), "b": column * 2}).to_dict())
