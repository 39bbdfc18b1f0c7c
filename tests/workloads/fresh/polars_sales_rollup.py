"""Joins and totals batches of sales; clean because only the latest summary is kept."""

import random
import time

import polars as pl


def setup():
    stores = pl.DataFrame({"store": range(200), "region": [f"r{i % 9}" for i in range(200)]})
    return {"stores": stores, "summary": None}


def step(state):
    rows = random.randint(10_000, 60_000)
    sales = pl.DataFrame(
        {"store": random.choices(range(200), k=rows), "units": random.choices(range(1, 20), k=rows)}
    )
    joined = sales.join(state["stores"], on="store")
    state["summary"] = joined.group_by("region").agg(pl.col("units").sum())
    time.sleep(0.08)
