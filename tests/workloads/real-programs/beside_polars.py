"""About 580 B a step in malloc, beside the noise of polars' own allocator."""

import random

import polars as pl

KEPT = []


def setup():
    return pl.DataFrame({"k": [i % 100 for i in range(100_000)], "v": range(100_000)})


def step(table):
    table.head(random.randrange(1000, 100_000)).sort("k").group_by("k").agg(pl.col("v").sum())
    KEPT.append(bytearray(500))
