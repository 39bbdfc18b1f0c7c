"""Serve forecasts: one small model is given a DataFrame for each request."""

import gc

import workload
from pytorch_forecasting import TemporalFusionTransformer, TimeSeriesDataSet


def setup():
    frame = workload.setup()
    training = TimeSeriesDataSet(
        frame,
        time_idx="day",
        target="sales",
        group_ids=["shop"],
        time_varying_known_reals=["day"],
        time_varying_unknown_reals=["sales"],
        max_encoder_length=5,
        max_prediction_length=2,
    )
    return TemporalFusionTransformer.from_dataset(training, hidden_size=8), frame


def step(state):
    model, frame = state
    model.predict(frame)


def counters(state):
    # predict() keeps its dataset to itself, so the collector is asked for them.
    return {"live_datasets": sum(type(item) is TimeSeriesDataSet for item in gc.get_objects())}
