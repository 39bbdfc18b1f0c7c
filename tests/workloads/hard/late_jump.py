"""One table of 50 MB is built at step 20,000."""

import itertools


def setup():
    return {"numbers": itertools.count()}


def step(state):
    if next(state["numbers"]) == 20_000:
        state["table"] = b"x" * 50_000_000
