"""Starts the Julia probe inside this Python process, through juliacall."""

import importlib
import sys
from pathlib import Path

if __name__ == "__main__":
    julia = importlib.import_module("juliacall").Main  # only the pin has it
    julia.include(str(Path(__file__).with_name("julia_probe.jl")))
    sys.exit(julia.LeakbenchProbe.main(sys.argv[1]))
