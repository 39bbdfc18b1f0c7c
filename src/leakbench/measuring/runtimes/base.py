"""What the runner needs to know of a language."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from leakbench.catalog.lock import Lock
from leakbench.environments.cache import Cache
from leakbench.progress import Progress

PROBES = Path(__file__).parents[2] / "probes"


@dataclass(frozen=True)
class Launch:
    """How to start a probe on a workload."""

    argv: Sequence[str | Path]
    env: Mapping[str, str] = field(default_factory=dict)
    # The environment's folder: its bin/ leads PATH, and messages do not show where it is.
    prefix: Path | None = None
    # False when the runtime maps its own heap, which would then count twice.
    count_mappings: bool = True
    # What the environment holds in place of something that its lock names, in words.
    substitutions: Sequence[str] = ()


class Runtime(ABC):
    name: str
    # Raise it when the probe's figures change meaning: every trace it made becomes stale.
    probe_version: int

    @abstractmethod
    def prepare(
        self, workload: Path, args: Sequence[str], lock: Lock, cache: Cache, progress: Progress
    ) -> AbstractContextManager[Launch]:
        """Build what the workload needs, and hold it for the block. Raises BuildError."""
