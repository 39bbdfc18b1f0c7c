"""The machine that results are filed under."""

import os
import platform
import re
from pathlib import Path

from leakbench import host
from leakbench.errors import LeakbenchError
from leakbench.locations import REFERENCE
from leakbench.trace import Machine


def machine_name(chosen: str | None = None) -> str:
    """`chosen`, else LEAKBENCH_MACHINE, else the host name, as in asv."""
    name = chosen or os.environ.get("LEAKBENCH_MACHINE")
    if not name:
        node = platform.node().replace("/", "-").lstrip(".")
        return "local" if node in ("", REFERENCE) else node
    if name.startswith(".") or len(name) > 64 or re.search(r"[/\\\x00-\x1f]|\.json$", name):
        raise LeakbenchError(
            f"'{name}' cannot name a machine: it names a folder, so keep it to 64 characters,"
            " with no slash and no leading dot."
        )
    return name


def describe_machine(name: str) -> Machine:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    try:
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        system = platform.system()
    return Machine(
        name=name,
        cpu=model[1] if model else platform.machine(),
        cores=len(os.sched_getaffinity(0)),
        # Rounded, as the kernel's share differs from boot to boot.
        ram=round(host.meminfo("MemTotal"), -9),
        os=system,
        arch=platform.machine(),
        libc="glibc " + ".".join(map(str, host.glibc_version() or ())),
    )
