"""Buffer one point and drop the resulting polygon."""

from shapely.geometry import Point


def setup():
    return Point(3.0, 4.0)


def step(point):
    point.buffer(2.0, 2)
