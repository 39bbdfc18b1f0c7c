"""The program turns the collector off, so its cycles are never freed."""

import gc


def setup():
    gc.disable()


def step(state):
    node = {"payload": bytearray(1000)}
    node["self"] = node
