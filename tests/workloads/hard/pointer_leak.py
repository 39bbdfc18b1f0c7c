"""One more reference to the same object per step."""


def setup():
    return []


def step(state):
    state.append(None)
