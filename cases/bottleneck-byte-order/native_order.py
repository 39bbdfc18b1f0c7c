"""Take the median of data in the machine's own byte order."""

import bottleneck
import numpy as np

pixels = np.arange(500, dtype="=f4")
for _ in range(20):
    bottleneck.nanmedian(pixels)
