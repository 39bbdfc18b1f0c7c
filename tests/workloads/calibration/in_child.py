"""16 KiB kept per request by a long-lived child process."""

import subprocess
import sys

CHILD = """
import os
keep = []
while os.read(0, 1):
    keep.append(os.urandom(16) * 1024)
    os.write(1, b'.')
"""


def setup():
    p = subprocess.Popen([sys.executable, "-c", CHILD], stdin=-1, stdout=-1, bufsize=0)
    step(p)
    return p


def step(state):
    state.stdin.write(b".")
    state.stdout.read(1)
