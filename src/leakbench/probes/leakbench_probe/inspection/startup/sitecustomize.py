"""Python imports this as a worker starts, when `explain` has put this folder on PYTHONPATH."""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _here]
if sys.version_info[:2] >= (3, 7) and "LEAKBENCH_EXPLAIN_FOLDER" in os.environ:
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.dirname(_here))))
    __import__("leakbench_probe.inspection.workers").inspection.workers.join()
    del sys.path[0]

# The one that this has hidden, if there is one.
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = _this
