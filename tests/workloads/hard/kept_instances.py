"""One small instance kept per step, which every collection must then visit."""


class Event:
    def __init__(self):
        self.tags = []


def setup():
    return []


def step(state):
    state.append(Event())
