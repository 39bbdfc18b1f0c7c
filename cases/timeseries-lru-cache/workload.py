"""Build a TimeSeriesDataSet and drop it, as predicting from a DataFrame does on every call."""

import weakref

import numpy as np
import pandas as pd
from pytorch_forecasting import TimeSeriesDataSet

SERIES, LENGTH = 3, 10_000
alive = weakref.WeakSet()


def setup():
    rows = np.arange(SERIES * LENGTH)
    return pd.DataFrame({"shop": rows // LENGTH, "day": rows % LENGTH, "sales": np.sin(rows)})


def step(frame):
    dataset = TimeSeriesDataSet(
        frame,
        time_idx="day",
        target="sales",
        group_ids=["shop"],
        time_varying_unknown_reals=["sales"],
        min_encoder_length=5,
        max_encoder_length=5,
        min_prediction_length=2,
        max_prediction_length=2,
    )
    alive.add(dataset)
    return dataset


def counters(frame):
    return {"live_datasets": len(alive)}
