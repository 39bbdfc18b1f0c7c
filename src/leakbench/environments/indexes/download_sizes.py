"""How much a build will download. Locks hold no sizes, so the package servers are asked."""

import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from leakbench.catalog.lock import CondaPackage, Wheel
from leakbench.environments.cache import Cache
from leakbench.environments.cache.eviction import Needs
from leakbench.environments.indexes.pypi import is_offline
from leakbench.errors import BuildError
from leakbench.processes.supervised import run_tool
from leakbench.progress import Progress
from leakbench.text import counted
from leakbench.units import format_bytes

_LARGE_BYTES = 50_000_000
_UNPACKED = 4  # times its download; wheels take about three, and conda packages a little more
_MOST_SECONDS = 30


def announce(
    conda: Sequence[CondaPackage], wheels: Sequence[Wheel], cache: Cache, progress: Progress
) -> Needs:
    """Says the size of what is missing, if that is large. Not knowing it never fails a build."""
    packages: list[CondaPackage | Wheel] = [*conda, *wheels]
    found = [cache.layout.unpacked(package) for package in packages]
    kept = set(filter(None, found))
    missing = [package for package, folder in zip(packages, found, strict=True) if not folder]
    if not missing or is_offline():
        return Needs(0, kept)
    progress.detail("asking for the size of the download")
    sizes = _ask(missing)
    known = [(size, one.name) for size, one in zip(sizes, missing, strict=True) if size is not None]
    download, unknown = sum(size for size, _ in known), len(missing) - len(known)
    if download >= _LARGE_BYTES:
        size, name = max(known)
        progress.say(
            f"downloading {'at least' if unknown else 'about'} {format_bytes(download)};"
            f" the largest is {name}, {format_bytes(size)}"
        )
    elif unknown:
        progress.say(f"downloading {counted(unknown, 'package')} of unknown size")
    return Needs(None if unknown and download < _LARGE_BYTES else _UNPACKED * download, kept)


def _ask(packages: Sequence[CondaPackage | Wheel]) -> list[int | None]:
    """Conda packages come first."""
    order = [[one for one in packages if isinstance(one, kind)] for kind in (CondaPackage, Wheel)]
    with tempfile.TemporaryDirectory(prefix="leakbench-") as folder, suppress(BuildError):
        file = Path(folder, "order.json")
        file.write_bytes(msgspec.json.encode(order))
        argv = [sys.executable, "-m", "leakbench.environments.indexes.sizes_worker", str(file)]
        env = {**os.environ, "UV_HTTP_RETRIES": "0"}  # a size is not worth a wait
        most = max(_MOST_SECONDS, len(packages) // 4)  # a whole suite has hundreds
        run_tool(argv, env, Path(folder), what="asking for sizes", timeout=most)
        return msgspec.json.decode(file.read_bytes(), type=list[int | None])
    return [None] * len(packages)
