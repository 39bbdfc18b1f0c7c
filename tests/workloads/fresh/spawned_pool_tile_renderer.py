"""Renders tiles in spawned workers; leaks because they cache tiles by an ever-new revision."""

import functools
import itertools
import multiprocessing
import os
import time
import zlib
from concurrent.futures import ProcessPoolExecutor


@functools.lru_cache(maxsize=None)
def render(tile, revision):
    return f"{tile}/{revision}".encode() + os.urandom(48_000)


def etag(tile, revision):
    return zlib.crc32(render(tile, revision))


def setup():
    pool = ProcessPoolExecutor(2, mp_context=multiprocessing.get_context("spawn"))
    return pool, itertools.count()


def step(state):
    pool, revisions = state
    list(pool.map(etag, range(4), [next(revisions)] * 4))
    time.sleep(0.1)
