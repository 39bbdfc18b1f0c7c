"""What `leakbench check` does at its defaults. The result is the run, to be replayed later."""

import os
import sys
from pathlib import Path

import msgspec

from leakbench.environments.builds.interpreter import Interpreter
from leakbench.measuring.workload import Workload
from leakbench.tasks.check.leaks import check
from tools.scoreboard.drivers import finish

checked = check(Workload(Path(os.environ["WORKLOAD"])), Interpreter(sys.argv[1]), 30, 4 * 10**9)
finish(msgspec.json.encode(checked.run).decode())
