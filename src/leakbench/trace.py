"""The samples of one run: the store of record, from which everything else is derived.

On disk it is JSON Lines: a header, then one sample a line. Not `.json`, as asv would read it.
"""

import datetime
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from leakbench.errors import LeakbenchError
from leakbench.files import write_atomic

FORMAT = 1

Status = Literal["ok", "capped", "crashed", "unbuildable", "no-hardware"]


class Sample(Struct, frozen=True, omit_defaults=True):
    """The state after `step` steps and a collection. docs/formats.md describes each channel."""

    step: int
    seconds: float = 0
    heap: int = 0
    native: int = 0
    mapped: int = 0
    children: int = 0
    files: int = 0
    reserved: int = 0
    # All that is mapped outside malloc, whatever its kind. Only a check samples it.
    address_space: int | None = None
    rss: int = 0
    fds: int = 0
    threads: int = 0
    gpu: int | None = None
    device: int | None = None
    counters: dict[str, float] = {}

    @property
    def live(self) -> int:
        """Host memory in use, whatever the allocator has or has not given back."""
        return self.heap + self.native + self.mapped + self.children + self.files


class Run(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What happened when a workload ran, or why it did not."""

    status: Status
    reason: str | None = None
    # A package server was out of reach, which says nothing about the pin.
    unreachable: bool = False
    steps: int = 0
    peak: int | None = None
    wall_seconds: float = 0
    # What the environment held in place of something that its lock names, in words.
    substitutions: list[str] = []
    samples: list[Sample] = []


class Machine(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    cpu: str
    cores: int
    ram: int
    os: str
    arch: str
    libc: str
    gpu: str | None = None
    driver: str | None = None


class Fingerprint(Struct, frozen=True):
    lock: str
    workload: str
    variant: str
    probe: str


class Trace(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    case: str
    pin: str
    variant: str
    machine: Machine
    date: datetime.datetime
    leakbench: str
    fingerprint: Fingerprint
    run: Run


class DamagedTrace(LeakbenchError):
    pass


def encode_trace(trace: Trace) -> bytes:
    header = msgspec.to_builtins(trace)
    # The count shows a file that was cut at the end of a line.
    header["run"]["samples"] = len(trace.run.samples)
    return msgspec.json.Encoder().encode_lines([header, *trace.run.samples])


def write_trace(path: Path, trace: Trace) -> None:
    write_atomic(path, encode_trace(trace))


def read_trace(path: Path) -> Trace:
    try:
        first, _, rest = path.read_bytes().removeprefix(b"\xef\xbb\xbf").partition(b"\n")
        header = msgspec.json.decode(first, type=dict)
        if header["format"] != FORMAT:
            raise DamagedTrace(f"{path} has format {header['format']}; upgrade leakbench.")
        samples = _SAMPLES.decode_lines(rest)
        if header["run"]["samples"] != len(samples):
            raise ValueError("samples are missing")
        header["run"]["samples"] = samples
        return msgspec.convert(header, Trace)
    except (OSError, ValueError, KeyError, TypeError, msgspec.MsgspecError) as error:
        raise DamagedTrace(f"{path} is damaged ({error}); delete it or measure again.") from error


_SAMPLES = msgspec.json.Decoder(Sample)
