"""Runs a slow build command; leaks because the full output of every run is kept."""

import subprocess
import sys
import time

BUILD = "for i in range(4000): print(f'compiling unit {i} with default flags ... ok')"


def setup():
    return {"runs": []}


def step(state):
    result = subprocess.run([sys.executable, "-S", "-c", BUILD], capture_output=True, check=True)
    state["runs"].append(result)
    time.sleep(1.2)
