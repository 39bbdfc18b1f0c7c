"""Sorts a slow export with an external command; clean because nothing outlives the step."""

import random
import subprocess
import tempfile
import time


def setup():
    return {"rows": 0}


def step(state):
    with tempfile.TemporaryFile("w+") as export:
        for _ in range(random.randint(20_000, 60_000)):
            export.write(f"{random.getrandbits(64):x},paid\n")
        export.seek(0)
        result = subprocess.run(["sort"], stdin=export, capture_output=True, check=True)
    state["rows"] += len(result.stdout.splitlines())
    time.sleep(1.4)
