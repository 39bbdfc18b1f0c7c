"""Make a greenlet, and never switch to it."""

from greenlet import greenlet
from workload import setup as setup
from workload import total


def step(state):
    greenlet(total)
    total(10)
