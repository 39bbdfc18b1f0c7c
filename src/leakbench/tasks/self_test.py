"""`leakbench self-test`: can this machine tell a planted GPU leak from its fixed twin?"""

import math
from dataclasses import dataclass

from leakbench.environments.builds.interpreter import Interpreter
from leakbench.environments.cache import Cache
from leakbench.measuring.entry import measure
from leakbench.measuring.gpu import open_gpu
from leakbench.measuring.runtimes.base import PROBES
from leakbench.measuring.schedules import FixedSchedule
from leakbench.measuring.workload import Limits, Workload
from leakbench.probes.cuda_leak import BLOCK
from leakbench.progress import Progress
from leakbench.results.outcome import Outcome, outcome_of

_STEPS = 64
_LIMITS = Limits(budget=60, max_memory=2 * 10**9, setup=120)


@dataclass(frozen=True)
class SelfTest:
    card: str
    leaking: Outcome
    fixed: Outcome

    @property
    def passed(self) -> bool:
        rate = self.leaking.growth_per_step or 0
        found = self.leaking.resource == "gpu" and math.isclose(rate, BLOCK, rel_tol=0.25)
        return found and self.fixed.grows is False


def self_test(progress: Progress) -> SelfTest:
    """On the card that a GPU variant would use. Raises NoHardware."""
    with open_gpu(first_only=True) as gpu:
        card, uuid = f"{gpu.name}, driver {gpu.driver}", gpu.uuid

    def run(twin: str) -> Outcome:
        env = {"LEAKBENCH_TWIN": twin, "CUDA_VISIBLE_DEVICES": uuid}
        workload = Workload(PROBES / "cuda_leak.py", env=env)
        schedule = FixedSchedule(_STEPS)
        return outcome_of(
            measure(Interpreter(), workload, schedule, _LIMITS, Cache(), progress).run
        )

    return SelfTest(card, run("leaking"), run("fixed"))
