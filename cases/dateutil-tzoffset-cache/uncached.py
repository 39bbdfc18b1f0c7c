"""Make each zone without the cache."""

from dateutil import tz
from workload import setup

__all__ = ["setup", "step"]


def step(counter):
    tz.tzoffset.instance(f"site-{next(counter)}", 3600)
