"""Empty the caches of the dataset's properties after each use."""

import workload

setup, counters = workload.setup, workload.counters


def step(frame):
    dataset = workload.step(frame)
    for member in vars(type(dataset)).values():
        function = getattr(member, "fget", member)
        if hasattr(function, "cache_clear"):
            function.cache_clear()
