"""Keeps the cache under its cap: what was used longest ago goes first, and nothing in use."""

import math
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from leakbench.environments.cache import uv_cache
from leakbench.environments.cache.disk_usage import Part, survey
from leakbench.environments.cache.layout import (
    Layout,
    is_depot,
    last_use,
    remove_build,
    remove_download,
)
from leakbench.errors import LeakbenchError
from leakbench.files import locked, write_atomic
from leakbench.progress import Progress
from leakbench.text import counted
from leakbench.units import format_bytes, parse_size

VARIABLE = "LEAKBENCH_CACHE_MAX"

_DEFAULT = "12GB"
_SPARE = 1 / 4  # of the cap: the least that is free when a build starts
_LISTING = 1 / 20  # of the cap: the most for one of uv's or rattler's folders that holds no package
_PATIENCE_SECONDS = 120.0  # for another run's download; a compile under uv can take hours


def cap() -> float:
    """Infinite if there is none."""
    text = os.environ.get(VARIABLE, "").strip() or _DEFAULT
    try:
        return math.inf if text.lower() == "none" else parse_size(text)
    except LeakbenchError:
        raise LeakbenchError(
            f"{VARIABLE} is '{text}'; write a size such as 500MB or 12GB, or none for no cap."
        ) from None


def last_size(layout: Layout) -> float:
    """As of the last build or eviction; infinite if the cache had no cap then."""
    try:
        return int((layout.usage / "size").read_bytes())
    except (OSError, ValueError):
        return math.inf


def make_room(layout: Layout, needs: Callable[[], int | None] | None, progress: Progress) -> bool:
    """Whether a build fits now, of which `needs` gives the bytes that its download takes."""
    room, fits = 0.0, True
    # Evicting may take packages that it would have shared, and so add to its download.
    while cap() < math.inf and room < (room := max((needs and needs()) or 0, cap() * _SPARE)):
        fits = trim(layout, progress, room=room)
    return fits


def trim(layout: Layout, progress: Progress, *, room: float = 0, alone: bool = False) -> bool:
    """Whether `room` is free under the cap now. `alone` says that no command is using the cache."""
    if cap() == math.inf:
        (layout.usage / "size").unlink(missing_ok=True)
        return True
    with locked(layout.locks / "eviction"):
        first = parts = survey(layout)
        while _size(parts) > cap() - room:
            if spare := [part.path for part in parts if _is_spare(part)]:
                drop_downloads(layout, spare, progress)
                parts = survey(layout)
            if not _evict(layout, parts, cap() - room, alone):
                break
            parts = survey(layout)
        with suppress(OSError):
            write_atomic(layout.usage / "size", str(_size(parts)).encode())
    if builds := len(_builds(first) - _builds(parts)):
        freed = format_bytes(max(0, _size(first) - _size(parts)))
        progress.say(
            f"evicted {counted(builds, 'unused build')} ({freed})"
            f" to keep the cache under {format_bytes(cap())}"
        )
    return _size(parts) <= cap() - room


def drop_downloads(layout: Layout, paths: Collection[Path], progress: Progress) -> None:
    """From uv's and rattler's folders, once those two have finished; else it leaves them."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with if_free(layout.locks / "downloads") as free:
            if free:
                uv_cache.drop(layout.uv, of_uv := {p for p in paths if p.is_relative_to(layout.uv)})
                for path in set(paths) - of_uv:  # rattler has no command for it
                    remove_download(path)
                return
        progress.detail("waiting for another download to end, to clean the cache")
        time.sleep(0.1)


def _is_spare(part: Part) -> bool:
    if part.kind == "listing":
        return part.size > cap() * _LISTING
    return part.kind == "package" and not part.shares  # no build links to it


def _evict(layout: Layout, parts: list[Part], target: float, alone: bool) -> bool:
    """Whether it evicted anything. A build's packages are spare afterwards."""
    size, evicted = _size(part for part in parts if not _is_spare(part)), False
    for part in sorted(parts, key=lambda part: (is_depot(part.path), part.used)):
        # A depot takes most of an hour to build, and is not given up just to have room.
        if size <= (cap() if is_depot(part.path) else target):
            break
        if _removed(layout, part, alone):
            size, evicted = size - part.size, True
    return evicted


def _removed(layout: Layout, part: Part, alone: bool) -> bool:
    if part.kind == "lasting" and alone:
        return remove_download(part.path)
    if part.kind != "build" or not part.path.is_dir():
        return False
    lock = layout.locks / part.path.name
    with if_free(lock) as unclaimed, if_free(Path(f"{lock}.users")) as unused:
        # One that was used or finished since the survey is not the oldest any more.
        if unclaimed and unused and last_use(part.path) == part.used:
            remove_build(part.path)
        return not part.path.exists()


def _size(parts: Iterable[Part]) -> int:
    return sum(part.size for part in parts)


def _builds(parts: Iterable[Part]) -> set[Path]:
    return {part.path for part in parts if part.kind == "build"}


@contextmanager
def if_free(lock: Path) -> Iterator[bool]:
    """Holds the lock for the block, unless someone has it."""

    def refuse() -> None:
        raise BlockingIOError

    with ExitStack() as stack:
        free = False
        with suppress(BlockingIOError):
            stack.enter_context(locked(lock, on_wait=refuse))
            free = True
        yield free
