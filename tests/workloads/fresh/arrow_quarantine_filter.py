"""Validates Arrow batches; leaks because rejected rows go to a list that is never drained."""

import random
import time

import pyarrow as pa
import pyarrow.compute as pc


def setup():
    return []


def step(quarantine):
    table = pa.table({"row": range(10_000), "level": [random.random() for _ in range(10_000)]})
    valid = pc.less(table["level"], 0.9)
    pc.mean(table.filter(valid)["level"])
    quarantine.append(table.filter(pc.invert(valid)))
    time.sleep(0.04)
