"""About 100 microseconds of arithmetic, and nothing kept."""


def setup():
    return []


def step(kept):
    sum(range(8000))
