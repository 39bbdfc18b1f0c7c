"""1 KiB malloc leaked in a long-lived worker thread."""

from concurrent.futures import ThreadPoolExecutor

from native import leak


def work():
    leak(1024)


def setup():
    pool = ThreadPoolExecutor(1)
    pool.submit(int).result()
    return pool


def step(state):
    state.submit(work).result()
