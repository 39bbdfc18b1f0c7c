"""One file descriptor opened and never closed."""

import os


def setup():
    return None


def step(state):
    os.open(os.devnull, os.O_RDONLY)
