"""A workload whose setup() finds the loop of a script. It never gets to a step."""

import json
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leakbench.probes.leakbench_script.trial import find_the_work
else:
    from leakbench_script.trial import find_the_work


def setup() -> None:
    sys.path.remove(os.path.dirname(__file__))
    find_the_work(json.loads(os.environ.pop("LEAKBENCH_FIND_LOOP")))
