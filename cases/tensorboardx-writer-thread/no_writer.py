"""Build the same record, and open no writer."""

from tensorboardX.summary import scalar
from workload import setup

__all__ = ["setup", "step"]


def step(folder):
    scalar("score", 0.5)
