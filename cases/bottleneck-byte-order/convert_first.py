"""Convert big-endian data before taking its median."""

import bottleneck
import numpy as np

pixels = np.arange(500, dtype=">f4")
for _ in range(20):
    bottleneck.nanmedian(pixels.astype(pixels.dtype.newbyteorder("=")))
