"""Make a fixed-offset time zone that was never asked for before, and drop it."""

import itertools

from dateutil import tz


def setup():
    return itertools.count()


def step(counter):
    tz.tzoffset(f"site-{next(counter)}", 3600)
