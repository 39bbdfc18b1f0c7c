"""Make and drop a geometry without buffering."""

from workload import setup

__all__ = ["setup", "step"]


def step(point):
    return point.envelope
