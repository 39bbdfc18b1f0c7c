"""Run a short function in a new greenlet."""

from greenlet import greenlet


def total(n):
    return sum(range(n))


def setup():
    return None


def step(state):
    greenlet(total).switch(10)
