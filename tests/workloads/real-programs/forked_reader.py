"""A forked worker only reads its parent's table; copy-on-write ends at the table's size."""

import multiprocessing
import random

TABLE = [str(i) * 20 for i in range(1_500_000)]


def look_up(i):
    return len(TABLE[i])


def setup():
    return multiprocessing.get_context("fork").Pool(1)


def step(pool):
    pool.apply(look_up, (random.randrange(len(TABLE)),))
