"""What `leakbench explain` found at a pin: results/<machine>/explanations/<case>/<pin>.jsonl."""

import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from leakbench.catalog import REPORTED, Pin
from leakbench.files import write_atomic
from leakbench.inputs import read_json
from leakbench.results.freshness import fingerprint
from leakbench.results.store import Store
from leakbench.trace import MAX_BYTES, Fingerprint

FORMAT = 1


class GrowingType(Struct, frozen=True):
    name: str
    count_per_step: float
    bytes_per_step: float


class Chain(Struct, frozen=True):
    """The references from a root to a retained object, root first."""

    type: str
    links: list[str]


class Allocation(Struct, frozen=True):
    """Where retained memory was allocated, innermost frame first."""

    bytes_per_step: float
    frames: list[str]


class Explanation(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    date: datetime.datetime
    fingerprint: Fingerprint | None = None
    steps: int
    types: list[GrowingType] = []
    chains: list[Chain] = []
    lines: list[Allocation] = []
    native: list[Allocation] = []
    notes: list[str] = []


def save_explanation(store: Store, machine: str, pin: Pin, explanation: Explanation) -> None:
    write_atomic(_path(store.root, machine, pin), msgspec.json.encode(explanation) + b"\n")


def load_explanation(store: Store, machine: str, pin: Pin) -> Explanation | None:
    """None when there is none, when it is stale, or when it is damaged (which `store` notes)."""
    for path in (_path(root, machine, pin) for root in store.roots):
        if path.exists():
            try:
                found = msgspec.json.decode(read_json(path, MAX_BYTES), type=Explanation)
            except (OSError, ValueError, msgspec.MsgspecError) as error:
                store.damaged[path] = f"{path} is damaged ({error}); delete it or explain again."
                return None
            current = fingerprint(pin, pin.case.variants[REPORTED])
            return found if (found.format, found.fingerprint) == (FORMAT, current) else None
    return None


def _path(root: Path, machine: str, pin: Pin) -> Path:
    return root / machine / "explanations" / pin.case.name / f"{pin.name}.jsonl"
