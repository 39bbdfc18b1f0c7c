"""Take the suffix of a new path, without pathlib."""

import os.path

from workload import setup as setup


def step(numbers):
    return os.path.splitext(f"/data/frames/frame-{next(numbers):09d}.png")[1]
