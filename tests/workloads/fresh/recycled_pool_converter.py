"""Converts files in forked workers that hoard; clean because they are replaced regularly."""

import multiprocessing
import os
import time
import zlib

LOADED = []


def convert(size):
    document = os.urandom(size)
    LOADED.append(document)
    return len(zlib.compress(document, 1))


def setup():
    return multiprocessing.get_context("fork").Pool(2, maxtasksperchild=60)


def step(pool):
    pool.map(convert, [80_000, 120_000], chunksize=1)
    time.sleep(0.05)
