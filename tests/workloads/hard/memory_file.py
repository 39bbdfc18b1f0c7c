"""2 KiB appended per step to a file that lives in memory."""

import os


def setup():
    return os.memfd_create("log")


def step(state):
    os.write(state, bytes(2048))
