"""Serves pages from a bounded cache; leaks because every latency is kept beside it."""

import functools
import random
import time


@functools.lru_cache(maxsize=512)
def page(product):
    return "".join(f"<li>offer {i} for product {product}</li>" for i in range(100))


def setup():
    return []


def step(latencies):
    started = time.perf_counter()
    page(random.randrange(2000)).encode()
    latencies.append(time.perf_counter() - started)
    time.sleep(0.001)
