"""What is measured, and within which limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from leakbench.catalog import Case, Variant
from leakbench.measuring.runtimes import runtime_for
from leakbench.measuring.runtimes.base import Runtime
from leakbench.measuring.runtimes.python import Python


@dataclass(frozen=True)
class Workload:
    file: Path
    # The user's own keeps their variables, working folder and GPUs, and its failures are not
    # stripped of this machine's paths.
    own: bool = True
    runtime: Runtime = field(default_factory=Python)
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    gpu: bool = False  # it needs one
    default_allocator: bool = False

    @classmethod
    def of(cls, case: Case, variant: Variant) -> "Workload":
        return cls(
            variant.workload,
            own=False,
            runtime=runtime_for(case, variant),
            args=variant.args,
            env=variant.env,
            gpu=variant.gpu,
            default_allocator=variant.allocator == "default",
        )


@dataclass(frozen=True)
class Limits:
    budget: float  # seconds for the steps and their samples
    max_memory: int
    setup: float = 600
    grace: float = 5  # for a step that began within the budget
