"""The GPU, through NVIDIA's management library (NVML)."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from leakbench.errors import NoHardware


class Gpu:
    """The card that a workload will use."""

    def __init__(self, nvml: Any, handle: Any) -> None:
        self._nvml, self._handle = nvml, handle
        self.name: str = nvml.nvmlDeviceGetName(handle)
        self.driver: str = nvml.nvmlSystemGetDriverVersion()
        self.uuid: str = nvml.nvmlDeviceGetUUID(handle)
        self._before = self._card_bytes()
        # Inside a container NVML gives the host's process ids, which may equal one of ours.
        self._by_process = not in_container()

    def used_bytes(self, pids: list[int]) -> int | None:
        """What `pids` hold where NVML can tell; else all that the card gained since the start."""
        try:
            if self._by_process:
                running = self._nvml.nvmlDeviceGetComputeRunningProcesses(self._handle)
                sizes = [process.usedGpuMemory for process in running if process.pid in pids]
                if sizes and None not in sizes:
                    return int(sum(sizes))
        except self._nvml.NVMLError:
            pass
        now = self._card_bytes()
        return None if now is None or self._before is None else now - self._before

    def _card_bytes(self) -> int | None:
        try:
            return int(self._nvml.nvmlDeviceGetMemoryInfo(self._handle).used)
        except self._nvml.NVMLError:
            return None


def in_container() -> bool:
    return any(map(Path.exists, (Path("/.dockerenv"), Path("/run/.containerenv")))) or any(
        name in os.environ for name in ("LEAKBENCH_CONTAINER", "KUBERNETES_SERVICE_HOST")
    )


@contextmanager
def open_gpu() -> Iterator[Gpu]:
    """The first visible card. Raises NoHardware, naming what is missing."""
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
        yield _first_visible(pynvml)
    finally:
        pynvml.nvmlShutdown()


def _first_visible(nvml: Any) -> Gpu:
    wanted = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    if wanted in ("", "-1"):
        raise NoHardware("CUDA_VISIBLE_DEVICES hides every GPU.")
    try:
        if wanted.isdigit():
            return Gpu(nvml, nvml.nvmlDeviceGetHandleByIndex(int(wanted)))
        return Gpu(nvml, nvml.nvmlDeviceGetHandleByUUID(wanted))
    except nvml.NVMLError as error:
        raise NoHardware(f"the NVIDIA driver has no GPU {wanted} ({error}).") from error
