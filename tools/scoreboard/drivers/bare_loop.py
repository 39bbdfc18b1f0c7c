"""The steps with no measuring at all. The result is the seconds that they took."""

import itertools
import sys
import time

from tools.scoreboard.drivers import finish, load_workload


def main() -> None:
    workload = load_workload()
    step, state = workload.step, workload.setup()
    start = time.perf_counter()
    for _ in itertools.repeat(None, int(sys.argv[1])):
        step(state)
    finish(str(time.perf_counter() - start))


main()
