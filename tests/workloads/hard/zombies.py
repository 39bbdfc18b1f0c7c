"""One child process per step that nobody waits for."""

import os


def setup():
    return None


def step(state):
    if os.fork() == 0:
        os._exit(0)
