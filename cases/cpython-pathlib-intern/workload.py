"""Take the suffix of a path whose file name was never used before."""

import itertools
from pathlib import PurePosixPath


def setup():
    return itertools.count()


def step(numbers):
    return PurePosixPath(f"/data/frames/frame-{next(numbers):09d}.png").suffix
