"""The GPU, through NVIDIA's management library (NVML)."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from leakbench.errors import NoHardware


class Gpu:
    """The cards that a workload can use. The first gives the name."""

    def __init__(self, nvml: Any, handles: list[Any]) -> None:
        self._nvml, self._handles = nvml, handles
        self.name: str = nvml.nvmlDeviceGetName(handles[0])
        self.driver: str = nvml.nvmlSystemGetDriverVersion()
        self.uuid: str = nvml.nvmlDeviceGetUUID(handles[0])
        self._before = self._card_bytes()
        # Inside a container NVML gives the host's process ids, which may equal one of ours.
        self._by_process = not in_container()

    def held_by(self, pids: list[int]) -> int | None:
        """None where NVML cannot tell, or lists none of them."""
        if self._by_process:
            with suppress(self._nvml.NVMLError):
                running = map(self._nvml.nvmlDeviceGetComputeRunningProcesses, self._handles)
                sizes = [one.usedGpuMemory for card in running for one in card if one.pid in pids]
                if sizes and None not in sizes:
                    return int(sum(sizes))
        return None

    def gained(self) -> int | None:
        """By all users of the cards, since the start."""
        now = self._card_bytes()
        return None if now is None or self._before is None else now - self._before

    def _card_bytes(self) -> int | None:
        with suppress(self._nvml.NVMLError):
            return sum(int(self._nvml.nvmlDeviceGetMemoryInfo(one).used) for one in self._handles)
        return None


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
        yield _visible(pynvml, first_only)
    finally:
        pynvml.nvmlShutdown()


def _visible(nvml: Any, first_only: bool) -> Gpu:
    names = [name.strip() for name in os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")]
    if names[0] in ("", "-1"):
        raise NoHardware("CUDA_VISIBLE_DEVICES hides every GPU.")
    if first_only:
        names = names[:1]
    elif "CUDA_VISIBLE_DEVICES" not in os.environ:
        with suppress(nvml.NVMLError, AttributeError):
            names += map(str, range(1, nvml.nvmlDeviceGetCount()))
    try:
        handles = [
            nvml.nvmlDeviceGetHandleByIndex(int(name))
            if name.isdigit()
            else nvml.nvmlDeviceGetHandleByUUID(name)
            for name in names
        ]
        return Gpu(nvml, handles)
    except nvml.NVMLError as error:
        raise NoHardware(f"the NVIDIA driver has no GPU {','.join(names)} ({error}).") from error
