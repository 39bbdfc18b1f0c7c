"""Starts the Python probe on a pin's interpreter, where leakbench is not installed."""

import importlib
import os
import sys

if __name__ == "__main__":  # a child that multiprocessing spawns imports this file too
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path.insert(0, here)  # Python leaves it out under -I and -P
    lockstep = importlib.import_module("leakbench_probe.lockstep")
    sys.path[:] = [folder for folder in sys.path if folder != here]
    lockstep.main(sys.argv[1])
