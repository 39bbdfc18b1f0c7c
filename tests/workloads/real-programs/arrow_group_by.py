"""A group-by of varying size in Arrow's own pool; the result is dropped."""

import random

import pyarrow as pa


def setup():
    return pa.table({"k": [i % 100 for i in range(200_000)], "v": range(200_000)})


def step(table):
    table.slice(0, random.randrange(1000, 200_000)).group_by("k").aggregate([("v", "sum")])
