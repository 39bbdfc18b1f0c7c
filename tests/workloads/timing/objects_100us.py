"""About 100 microseconds of arithmetic, and a small container kept for the collector to visit."""


def setup():
    return []


def step(kept):
    kept.append([sum(range(8000))])
