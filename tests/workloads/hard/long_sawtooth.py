"""A buffer gains 256 B per step and is emptied every 100,000 steps."""


def setup():
    return []


def step(state):
    state.append(bytes(256))
    if len(state) == 100_000:
        state.clear()
