"""Take the median of big-endian data, as read from a FITS file."""

import bottleneck
import numpy as np

pixels = np.arange(500, dtype=">f4")
for _ in range(20):
    bottleneck.nanmedian(pixels)
