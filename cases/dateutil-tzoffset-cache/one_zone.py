"""Ask for the same zone each time."""

from dateutil import tz
from workload import setup

__all__ = ["setup", "step"]


def step(counter):
    tz.tzoffset("site", 3600)
