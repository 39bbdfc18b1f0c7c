"""An empty text is never measured."""

from workload import counters, step

__all__ = ["counters", "setup", "step"]


def setup():
    return ""
