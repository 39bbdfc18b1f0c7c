"""GPflow: Scipy.minimize keeps a graph for every model that it fits.

Report: https://github.com/GPflow/GPflow/issues/2095
Case:   cases/gpflow-scipy-minimize/ has the workload, its variants, and a lock for each release.
Run:    asv run gpflow-scipy-minimize

track_peakmem         the most memory resident at once
track_retained_bytes  live bytes that each fit leaves behind
track_live_graphs     TensorFlow graphs that each fit leaves alive
track_reproduced      1 if track_retained_bytes reaches the case's threshold, else 0

The report's 22 MiB a fit is an average that includes the first fit, on a GPU. The case's README
sets it beside the rate that is measured here.
"""

from leakbench.asvplugin.benchmarks import benchmark_class

GpflowScipyMinimize = benchmark_class("gpflow-scipy-minimize")
