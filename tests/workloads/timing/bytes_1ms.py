"""About a millisecond of arithmetic, and 2 kB kept."""


def setup():
    return []


def step(kept):
    sum(range(80_000))
    kept.append(bytes(2000))
