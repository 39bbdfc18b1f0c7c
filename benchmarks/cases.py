"""One asv benchmark class for every case."""

from leakbench.asvplugin.benchmarks import benchmark_classes

globals().update(benchmark_classes())
