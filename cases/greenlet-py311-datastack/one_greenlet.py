"""Run each call in the same greenlet."""

from greenlet import getcurrent, greenlet
from workload import total


def serve(job):
    while True:
        job = getcurrent().parent.switch(job())


def setup():
    return greenlet(serve)


def step(worker):
    worker.switch(lambda: total(10))
