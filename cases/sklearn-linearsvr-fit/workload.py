"""Fit a linear support vector regressor on a fixed small table."""

import warnings

import numpy as np
from sklearn.svm import LinearSVR


def setup():
    warnings.simplefilter("ignore")
    features = np.random.default_rng(0).normal(size=(200, 3))
    return features, features @ [1.0, -2.0, 0.5]


def step(state):
    LinearSVR(max_iter=3, random_state=0).fit(*state)
