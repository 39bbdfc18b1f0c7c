"""Finds duplicates in forked workers; leaks because each worker remembers every digest."""

import hashlib
import multiprocessing
import os
import time

SEEN = set()


def is_new(document):
    digest = hashlib.sha256(document).hexdigest()
    fresh = digest not in SEEN
    SEEN.add(digest)
    return fresh


def setup():
    return multiprocessing.get_context("fork").Pool(2)


def step(pool):
    pool.map(is_new, [os.urandom(512) for _ in range(40)])
    time.sleep(0.02)
