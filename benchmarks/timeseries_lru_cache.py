"""pytorch-forecasting: a TimeSeriesDataSet is never freed.

Report: https://github.com/sktime/pytorch-forecasting/issues/648
Case:   cases/timeseries-lru-cache/ has the workload, its variants, and a lock for each release.
Run:    asv run timeseries-lru-cache

track_peakmem         the most memory resident at once
track_retained_bytes  live bytes that each step leaves behind
track_live_datasets   datasets that each step leaves alive
track_reproduced      1 if track_live_datasets reaches the case's threshold, else 0

The variant `reported` builds datasets, as the report's script does. `predict` calls a model's
predict() with a DataFrame, as the reporter's service does, and leaks in the same releases.
"""

from leakbench.asvplugin.benchmarks import benchmark_class

TimeSeriesLruCache = benchmark_class("timeseries-lru-cache")
