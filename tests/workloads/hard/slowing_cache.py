"""A memo of 50,000 possible keys, drawn at random: it fills ever more slowly."""

import random


def setup():
    return random.Random(6), {}


def step(state):
    keys, memo = state
    memo.setdefault(keys.randrange(50_000), bytes(500))
