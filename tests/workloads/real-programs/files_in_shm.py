"""16 kB a step in closed files under /dev/shm, which count against a container's memory."""

import tempfile
import time


def setup():
    return tempfile.mkdtemp(prefix="leak-example-", dir="/dev/shm")


def step(folder):
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        file.write(b"x" * 16_384)
    time.sleep(0.005)
