"""64 B leaked per step, beside a 2 MB buffer that is emptied every 2,000 steps."""

from native import leak


def setup():
    return []


def step(state):
    state.append(bytes(1000))
    if len(state) == 2000:
        state.clear()
    leak(56)
