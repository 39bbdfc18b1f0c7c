"""The environment variables that a workload gets."""

import os
from collections.abc import Mapping
from pathlib import Path

from leakbench.measuring.runtimes.base import Launch

ALLOCATOR = {
    # One arena, all on the main heap: malloc's memory can then be told from other mappings.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    # A block in a thread's cache counts as in use.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
}
# What a library needs to run correctly on this processor or to find this GPU; never a secret.
_ALLOWED = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")


def workload_environ(
    launch: Launch, extra: Mapping[str, str], scratch: Path, *, inherit: bool
) -> dict[str, str]:
    """Only an allow-list gets through, unless the workload is the user's own (`inherit`)."""
    if inherit:
        env = dict(os.environ)
    else:
        env = {name: os.environ[name] for name in _ALLOWED if name in os.environ}
        env |= {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        env |= {"HOME": str(scratch), "TMPDIR": str(scratch)}
    if launch.prefix:
        env["PATH"] = f"{launch.prefix / 'bin'}:{env.get('PATH', os.defpath)}"
    return env | ALLOCATOR | dict(launch.env) | dict(extra)
