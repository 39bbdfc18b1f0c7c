"""Leave XLA's auto-clustering off."""

from workload import build, counters, step

__all__ = ["counters", "setup", "step"]


def setup():
    return build(size=64, jit=False)
