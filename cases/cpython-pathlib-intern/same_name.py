"""Take the suffix of one path, again and again."""

from pathlib import PurePosixPath


def setup():
    return "/data/frames/frame-000000000.png"


def step(name):
    return PurePosixPath(name).suffix
