"""4 KiB malloc leaked on every 50th step only."""

from native import leak


def setup():
    return {"i": 0}


def step(state):
    state["i"] += 1
    if state["i"] % 50 == 0:
        leak(4096)
