"""Search a box for the global minimum of a four-variable function."""

from scipy import optimize


def cost(point):
    offset = point - 0.3
    return float(offset @ offset)


def setup():
    return optimize.Bounds([-2.0] * 4, [2.0] * 4)


def step(box):
    optimize.direct(cost, box, maxfun=1000)
