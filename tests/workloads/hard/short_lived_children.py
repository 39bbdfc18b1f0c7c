"""One child process per step, waited for."""

import subprocess


def setup():
    return None


def step(state):
    subprocess.run(["true"], check=True)
