"""Some releases of dateutil remember every fixed-offset zone that they have made."""

import gc
import itertools
import os

from dateutil import tz


def setup():
    return itertools.repeat(0) if "SAME_NAME" in os.environ else itertools.count()


def step(numbers):
    tz.tzoffset(f"zone {next(numbers)}", 60)


def counters(numbers):
    return {"zones": sum(type(item) is tz.tzoffset for item in gc.get_objects())}
