"""The scoreboard's recorded runs, which the tests replay through the rule."""

import lzma
from collections.abc import Mapping
from pathlib import Path

import msgspec

from leakbench.trace import Run, as_stored

FOLDER = Path(__file__).parents[2] / "tests/traces"


def read_traces(group: str) -> dict[str, Run]:
    path = FOLDER / f"{group}.json.xz"
    data = lzma.decompress(path.read_bytes()) if path.exists() else b"{}"
    return msgspec.json.decode(data, type=dict[str, Run])


def save_traces(group: str, runs: Mapping[str, Run]) -> None:
    """Those of other workloads stay."""
    FOLDER.mkdir(exist_ok=True)
    kept = {name: as_stored(run) for name, run in runs.items()}
    data = msgspec.json.encode(read_traces(group) | kept, order="sorted")
    (FOLDER / f"{group}.json.xz").write_bytes(lzma.compress(data))
