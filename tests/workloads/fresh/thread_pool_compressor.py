"""Compresses uploads in threads; leaks because finished futures are kept with their results."""

import os
import random
import time
import zlib
from concurrent.futures import ThreadPoolExecutor, wait


def setup():
    return ThreadPoolExecutor(max_workers=3), []


def step(state):
    pool, submitted = state
    uploads = [os.urandom(random.randint(4_000, 30_000)) for _ in range(3)]
    futures = [pool.submit(zlib.compress, upload) for upload in uploads]
    submitted.extend(futures)
    wait(futures)
    time.sleep(0.03)
