"""The environment variables that a workload gets."""

import getpass
import json
import os
from pathlib import Path

from leakbench.measuring.runtimes.base import Launch
from leakbench.measuring.workload import Workload
from leakbench.probes.leakbench_probe.doubts.notes import INSPECTED_VARIABLE
from leakbench.probes.leakbench_probe.messages import ORDER

_RETURN_PAGES = "dirty_decay_ms:0,muzzy_decay_ms:0"
# Under these, what is in use can be counted. They are left out under the default allocator.
ALLOCATOR = {
    # Python's own allocator keeps small objects where malloc's figures cannot see them.
    "PYTHONMALLOC": "malloc",
    # One arena, all on the main heap: malloc's memory can then be told from other mappings.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    # A block in a thread's cache counts as in use.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
    # A library's own allocator is seen by its pages, so it must not keep free ones for later.
    "MIMALLOC_PURGE_DELAY": "0",
    "MALLOC_CONF": _RETURN_PAGES,
    "_RJEM_MALLOC_CONF": _RETURN_PAGES,
    "JE_ARROW_MALLOC_CONF": _RETURN_PAGES,
}
# What a library needs to run correctly on this processor or to find this GPU; never a secret.
_ALLOWED = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")
# Without these, `getpass` asks the password file, where a container's user often has no entry.
_USER = {"USER": "leakbench", "LOGNAME": "leakbench"}


def workload_variables(launch: Launch, workload: Workload, scratch: Path) -> dict[str, str]:
    """Only an allow-list gets through, unless the workload is the user's own."""
    if workload.own:
        env = dict(os.environ) | ({} if _has_user_name() else _USER)
    else:
        env = {name: os.environ[name] for name in _ALLOWED if name in os.environ}
        env |= {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        env |= {"HOME": str(scratch), "TMPDIR": str(scratch), **_USER}
    if launch.prefix:
        env["PATH"] = f"{launch.prefix / 'bin'}:{env.get('PATH', os.defpath)}"
    env |= {} if workload.default_allocator else ALLOCATOR
    env |= {**launch.env, **workload.env}
    env[ORDER] = json.dumps(vars(workload.order()))
    env[INSPECTED_VARIABLE] = str(workload.folder.absolute()) if workload.inspection else ""
    if workload.gpu and launch.prefix:
        # Colab and GKE give the driver's own libraries only through this variable.
        folders = [launch.prefix / "lib", env.get("LD_LIBRARY_PATH"), os.getenv("LD_LIBRARY_PATH")]
        env["LD_LIBRARY_PATH"] = ":".join(dict.fromkeys(map(str, filter(None, folders))))
    return env


def _has_user_name() -> bool:
    try:
        return bool(getpass.getuser())
    except (KeyError, OSError):
        return False
