"""5 MB every 4 s, by the clock: a metrics thread keeps each snapshot."""

import threading
import time


def setup():
    state = {"hits": 0, "snapshots": []}

    def report():
        while True:
            time.sleep(4)
            state["snapshots"].append(bytearray(b"x") * 5_000_000)

    threading.Thread(target=report, daemon=True).start()
    return state


def step(state):
    state["hits"] += 1
