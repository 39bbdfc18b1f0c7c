"""Fit a new small Gaussian process to each window of a series, with a new optimizer."""

import gc

import gpflow
import numpy as np
from tensorflow.python.framework.func_graph import FuncGraph

DAYS = np.arange(22.0)[:, None]


def setup():
    return np.random.default_rng(0)


def window(random):
    return DAYS, random.random(DAYS.shape) / 100


def model_of(data):
    return gpflow.models.GPR(data, kernel=gpflow.kernels.Matern32(), noise_variance=1.0)


def fit(model, optimizer, **how):
    optimizer.minimize(
        model.training_loss, model.trainable_variables, options={"maxiter": 100}, **how
    )


def step(random):
    fit(model_of(window(random)), gpflow.optimizers.Scipy())


def counters(state):
    return {"live_graphs": sum(issubclass(type(item), FuncGraph) for item in gc.get_objects())}
