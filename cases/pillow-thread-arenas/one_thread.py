"""The same thumbnails, all on one thread."""

import workload

step = workload.step


def setup():
    return workload.setup(threads=1)
