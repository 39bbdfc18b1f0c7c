"""psleak at its defaults, less the checker that calls every reference cycle a leak."""

import functools
import importlib

from tools.scoreboard.drivers import finish, load_workload

psleak = importlib.import_module("psleak")
workload = load_workload()
step = functools.partial(workload.step, workload.setup())
try:
    psleak.MemoryLeakTestCase().execute(step, checkers=psleak.Checkers.exclude("gcgarbage"))
except psleak.Error:
    finish("leak")
finish("clean")
