"""Runs asv's own benchmark.py, which is its first argument, with the `trackmem_` type added.

asv starts it to find and check benchmarks, on any Python and system that asv runs on.
"""

import importlib
import os
import sys

if __name__ == "__main__":
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path.insert(0, here)
    benchmark = importlib.import_module("leakbench_probe.steps.benchmark")
    sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != here]
    benchmark.run_asv(sys.argv[1:])
