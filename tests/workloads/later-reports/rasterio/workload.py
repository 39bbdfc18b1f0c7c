"""Encode a small elevation tile as a GeoTIFF in memory."""

import numpy as np
from rasterio.io import MemoryFile
from rasterio.transform import from_origin


def setup():
    return np.random.default_rng(0).integers(0, 3000, (256, 256), dtype=np.int16)


def step(tile):
    rows, columns = tile.shape
    with MemoryFile() as target, target.open(
        driver="GTiff",
        width=columns,
        height=rows,
        count=1,
        dtype=tile.dtype.name,
        transform=from_origin(10.0, 50.0, 0.01, 0.01),
    ) as raster:
        raster.write(tile, 1)
