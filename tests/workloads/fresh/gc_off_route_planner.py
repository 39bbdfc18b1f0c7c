"""Builds cyclic routes with the collector off; clean because it collects every 200 rounds."""

import gc
import itertools
import random
import time


def setup():
    gc.disable()
    return itertools.count(1)


def step(rounds):
    stops = [{"distance": random.random()} for _ in range(60)]
    for index, stop in enumerate(stops):
        stop["previous"] = stops[index - 1]
    sum(stop["previous"]["distance"] for stop in stops)
    if next(rounds) % 200 == 0:
        gc.collect()
    time.sleep(0.01)
