"""Fit a classifier with the same library on the same table."""

from sklearn.svm import LinearSVC
from workload import setup

__all__ = ["setup", "step"]


def step(state):
    features, target = state
    LinearSVC(max_iter=3, random_state=0).fit(features, target > 0)
