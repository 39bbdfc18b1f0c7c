"""What measuring needs of the machine."""

import contextlib
import os
import platform

from leakbench.errors import NoAnswer


def glibc_version() -> tuple[int, ...] | None:
    try:
        name, version = (os.confstr("CS_GNU_LIBC_VERSION") or "").split()
    except (AttributeError, OSError, ValueError):
        return None
    return tuple(int(part) for part in version.split(".")[:2]) if name == "glibc" else None


def require_supported() -> None:
    version = glibc_version()
    # mallinfo2, the source of every heap figure, came with glibc 2.33.
    if platform.system() == "Linux" and version and version >= (2, 33):
        return
    libc = f"glibc {version[0]}.{version[1]}" if version else "no glibc"
    raise NoAnswer(
        f"measuring needs Linux with glibc 2.33 or later; this is {platform.system()} with {libc}."
        " Use the container, from a checkout: docker/run cpu (see docs/docker.md)."
    )


def meminfo(key: str) -> int:
    """A figure of /proc/meminfo, in bytes."""
    with open("/proc/meminfo") as lines:
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{key}:"))


def available_memory() -> int:
    """What new processes can use, within a container's limit if there is one."""
    available = meminfo("MemAvailable")
    for file in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError), open(file) as limit:
            available = min(available, int(limit.read()))
    return available
