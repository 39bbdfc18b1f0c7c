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
from leakbench.environments.indexes.pypi import is_offline
from leakbench.errors import BuildError
from leakbench.processes.supervised import run_tool
from leakbench.progress import Progress
from leakbench.text import counted
from leakbench.units import format_bytes

_LARGE_BYTES = 50_000_000
_UNPACKED = 4  # times its download; wheels take about three, and conda packages a little more
_LEAST_ROOM = 350_000_000  # for an interpreter, even where its download is small or unknown
_MOST_SECONDS = 30


class Download:
    """Those of the packages that the cache lacks. Not knowing a size never fails a build."""

    def __init__(
        self, packages: Sequence[CondaPackage | Wheel], cache: Cache, progress: Progress
    ) -> None:
        """Conda packages come first."""
        self._packages, self._cache, self._progress = packages, cache, progress
        self._known: dict[int, int | None] = {}  # by the package's place

    def unpacked_size(self) -> int | None:
        sizes = [size for size, _ in self._missing()]
        download = sum(filter(None, sizes))
        return None if None in sizes and download < _LARGE_BYTES else _UNPACKED * download

    def room(self) -> int:
        """What the cache must have free for it."""
        size = self.unpacked_size() or 0
        lacks_conda = any(
            isinstance(one, CondaPackage) and not self._cache.has_downloaded(one)
            for one in self._packages
        )
        return max(size, _LEAST_ROOM) if lacks_conda else size

    def announce(self) -> None:
        """Says its size, if that is large."""
        missing = self._missing()
        known = [(size, name) for size, name in missing if size is not None]
        download, unknown = sum(size for size, _ in known), len(missing) - len(known)
        if download >= _LARGE_BYTES:
            size, name = max(known)
            self._progress.say(
                f"downloading {'at least' if unknown else 'about'} {format_bytes(download)};"
                f" the largest is {name}, {format_bytes(size)}"
            )
        elif unknown:
            self._progress.say(f"downloading {counted(unknown, 'package')} of unknown size")

    def _missing(self) -> list[tuple[int | None, str]]:
        if is_offline():
            return []
        lacking = enumerate(self._packages)
        missing = {place: one for place, one in lacking if not self._cache.has_downloaded(one)}
        if new := [place for place in missing if place not in self._known]:
            self._progress.detail("asking for the size of the download")
            self._known.update(zip(new, _ask([missing[place] for place in new]), strict=True))
        return [(self._known[place], one.name) for place, one in missing.items()]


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
