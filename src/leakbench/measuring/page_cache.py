"""Reads an environment's libraries before a run, so that its peak does not depend on the last one.

With each page that a program touches, the kernel maps those around it that it has cached already.
They count as resident, so the same run peaks lower after a reboot than an hour later.
"""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from leakbench.environments.cache.manifest import walk

_MAPPED = re.compile(r"\.so(\.[\d.]+)?$|^bin/python[\d.]*$")
# CUDA's libraries take gigabytes, and most of them are never loaded.
_MOST_BYTES = 2 * 10**9
# How much is mapped also depends on whether a file was last written, read or paged in. Reading it
# anew takes time, and matters only beside a small peak.
_MOST_READ_ANEW = 400 * 10**6


def read_libraries(prefix: Path) -> None:
    found = sorted(
        (status.st_size, name)
        for name, status in walk(prefix, {"__pycache__", "include", "share"})
        if _MAPPED.search(name) and stat.S_ISREG(status.st_mode)
    )
    left, anew = _MOST_BYTES, sum(size for size, _ in found) <= _MOST_READ_ANEW
    for size, name in found:
        if (left := left - size) < 0:
            return
        with (
            suppress(OSError),
            open(prefix / name, "rb", 0) as file,
            open(os.devnull, "wb") as sink,
        ):
            if anew:
                os.fdatasync(file)  # what is not yet on the disk cannot be dropped
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            os.sendfile(sink.fileno(), file.fileno(), 0, size)
