"""The GPU, through NVIDIA's management library (NVML)."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from leakbench.errors import NoHardware
from leakbench.probes.leakbench_probe import procfs
from leakbench.trace import Sample

VISIBLE = "CUDA_VISIBLE_DEVICES"

# These take most of a card at once, so that the driver's figure stays level whatever they keep.
_RESERVING = re.compile(rb"/libtensorflow|/jaxlib/")
_A_POOL = 50 * 10**6  # bytes; below this, it has reserved no card
_UNCOUNTED = (
    "TensorFlow or JAX has reserved GPU memory, and its own count of what is in use could not be"
    " read, as in an old release, a tf.Session or a fork; a workload can give that as"
    " the counter gpu_bytes"
)


@dataclass
class _Card:
    handle: Any
    uuid: str
    before: int | None = None  # bytes in use at its first reading
    gained: int = 0
    error: str = ""  # of its last reading


class Gpu:
    """The cards that a workload can use. The first gives the name."""

    def __init__(self, nvml: Any, visible: str | None, first_only: bool) -> None:
        self._nvml = nvml
        self._all: list[_Card] = []
        self._closed: list[str] = []
        count = 1
        with suppress(nvml.NVMLError, AttributeError):
            count = nvml.nvmlDeviceGetCount()  # with those that we have no permission for
        for index in range(count):
            try:
                handle = nvml.nvmlDeviceGetHandleByIndex(index)
                self._all.append(_Card(handle, nvml.nvmlDeviceGetUUID(handle)))
            except nvml.NVMLError as error:
                self._closed.append(f"{index} ({error})")
        if first_only:
            visible = self._uuid_of(_names(visible or "0")[0])
        self._choose(visible)
        if not self._cards:
            lacking = ", ".join(self._unread)
            raise NoHardware(f"the NVIDIA driver has no GPU that can be read: {lacking or 'none'}.")
        self.uuid = self._cards[0].uuid
        self.name = self.driver = "unknown"
        with suppress(nvml.NVMLError):
            self.driver = nvml.nvmlSystemGetDriverVersion()
            self.name = nvml.nvmlDeviceGetName(self._cards[0].handle)
        # Inside a container NVML gives the host's process ids, which may equal one of ours.
        self._by_process = not in_container()

    def start(self, visible: str | None) -> None:
        """Just before a workload does, with its CUDA_VISIBLE_DEVICES."""
        self._choose(visible)
        self.gained()

    def held_by(self, pids: list[int]) -> int | None:
        """None where NVML cannot tell, or lists none of them."""
        if not self._by_process:
            return None
        sizes = []
        for card in self._cards:
            try:
                running = self._nvml.nvmlDeviceGetComputeRunningProcesses(card.handle)
                sizes += [one.usedGpuMemory for one in running if one.pid in pids]
                card.error = ""
            except self._nvml.NVMLError:
                if self._read(card):  # then the figure for whole cards leaves none out
                    return None
        return int(sum(sizes)) if sizes and None not in sizes else None

    def gained(self) -> int | None:
        """By all users of the cards, since the start. One that fails stays at its last figure."""
        read = [self._read(card) for card in self._cards]
        return sum(card.gained for card in self._cards) if any(read) else None

    def doubt(self, sample: Sample, pids: list[int], is_open: bool) -> str | None:
        """Why this sample's GPU figures could miss a leak."""
        if not is_open and sample.gpu is None and sample.device is None:
            return None
        failing = [f"{card.uuid} ({card.error})" for card in self._cards if card.error]
        if unread := [*self._unread, *failing]:
            return (
                f"NVML could not read GPU {', '.join(unread)}; if the workload does not use it,"
                f" name the cards that it uses by UUID in {VISIBLE}"
            )
        pooled = sample.gpu is None and (sample.device or 0) >= _A_POOL
        if pooled and any(_RESERVING.search(procfs.maps(pid)) for pid in pids):
            return _UNCOUNTED
        return None

    def _choose(self, visible: str | None) -> None:
        """Only a UUID rules other cards out: CUDA numbers them in an order of its own."""
        names = _names(visible or "")
        if not names or any(map(str.isdigit, names)):
            self._cards, self._unread = self._all, self._closed
            return
        self._cards, self._unread = [], []
        for name in names:
            try:
                if (card := self._named(name)) not in self._cards:
                    self._cards.append(card)
            except self._nvml.NVMLError as error:
                self._unread.append(f"{name} ({error})")

    def _named(self, uuid: str) -> _Card:
        """CUDA takes the start of a UUID too, and that of a MIG instance, which has no number."""
        found = [card for card in self._all if card.uuid.startswith(uuid)]
        if len(found) == 1:
            return found[0]
        return _Card(self._nvml.nvmlDeviceGetHandleByUUID(uuid), uuid)

    def _uuid_of(self, name: str) -> str:
        """A number counts the cards that we may use, as under Slurm CUDA sees no others."""
        if not name.isdigit():
            return name
        if int(name) >= len(self._all):
            closed = f"; it cannot read {', '.join(self._closed)}" * bool(self._closed)
            raise NoHardware(f"the NVIDIA driver has no GPU {name}{closed}.")
        return self._all[int(name)].uuid

    def _read(self, card: _Card) -> bool:
        try:
            used = int(self._nvml.nvmlDeviceGetMemoryInfo(card.handle).used)
        except self._nvml.NVMLError as error:
            card.error = str(error) or "no reason given"
            return False
        card.before = used if card.before is None else card.before
        card.gained, card.error = used - card.before, ""
        return True


def _names(visible: str) -> list[str]:
    """CUDA ignores all from the first that names no card, such as -1 or NoDevFiles."""
    names = (name.strip() for name in visible.split(","))
    return list(takewhile(re.compile(r"[0-9]+|(GPU|MIG)-.+").fullmatch, names))


def hides_all(visible: str | None) -> bool:
    return visible is not None and not _names(visible)


def in_container() -> bool:
    return any(map(Path.exists, (Path("/.dockerenv"), Path("/run/.containerenv")))) or any(
        name in os.environ for name in ("LEAKBENCH_CONTAINER", "KUBERNETES_SERVICE_HOST")
    )


@contextmanager
def open_gpu(*, first_only: bool) -> Iterator[Gpu]:
    """The visible cards. Raises NoHardware, naming what is missing."""
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        if in_container():
            raise NoHardware(
                f"this container sees no NVIDIA driver ({error}); the host needs the NVIDIA driver"
                " and the NVIDIA Container Toolkit, and the container must be given a GPU."
            ) from error
        raise NoHardware(f"no working NVIDIA driver was found ({error}).") from error
    try:
        if hides_all(visible := os.environ.get(VISIBLE)):
            raise NoHardware(f"{VISIBLE} hides every GPU.")
        yield Gpu(pynvml, visible, first_only)
    finally:
        pynvml.nvmlShutdown()
