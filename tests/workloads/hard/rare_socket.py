"""One socket in 500 is never closed."""

import itertools
import socket


def setup():
    return itertools.count(1)


def step(state):
    connection = socket.socket(socket.AF_UNIX)
    if next(state) % 500 == 0:
        connection.detach()
    connection.close()
