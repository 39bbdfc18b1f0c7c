"""Build a coordinate reference system and look up its EPSG code."""

import pyproj


def setup():
    return 3857


def step(code):
    crs = pyproj.CRS.from_epsg(code)
    crs.to_epsg()
