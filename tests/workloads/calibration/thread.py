"""One thread started that never ends."""

import threading


def setup():
    return threading.Event()


def step(state):
    threading.Thread(target=state.wait, daemon=True).start()
