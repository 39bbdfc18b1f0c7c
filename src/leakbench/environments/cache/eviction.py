"""Keeps the cache under its cap: what was used longest ago goes first, and nothing in use."""

import math
import os
import statistics
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from leakbench.environments.cache.disk_usage import Usage, last_use, measured, survey, total
from leakbench.environments.cache.layout import Layout, remove_build, runs_from
from leakbench.errors import LeakbenchError
from leakbench.files import locked, write_atomic
from leakbench.progress import Progress
from leakbench.text import counted
from leakbench.units import format_bytes, parse_size

VARIABLE = "LEAKBENCH_CACHE_MAX"
DEFAULT_CAP = 12 * 10**9

_MARGIN = 1 / 20  # of the cap: for builds of unknown size, and bytecode that workloads write
_PATIENCE_SECONDS = 120  # for another run's download; a compile under uv can take hours


class Needs(NamedTuple):
    """Of a build that is about to start."""

    bytes: int | None = 0  # that its downloads will add, unpacked; None if that is not known
    kept: Collection[Path] = ()  # the downloads that it will link to, and that are there


class State(msgspec.Struct, frozen=True):
    size: int | None  # as last surveyed; None once it has grown without a survey
    # It was over the default before it had a cap, so that an upgrade must not empty it.
    exempt: bool = False


def chosen_cap() -> float | None:
    if not (text := os.environ.get(VARIABLE, "").strip()):
        return None
    try:
        return math.inf if text.lower() == "none" else parse_size(text)
    except LeakbenchError:
        raise LeakbenchError(
            f"{VARIABLE} is '{text}'; write a size such as 500MB or 12GB, or none for no cap."
        ) from None


def cap_of(state: State | None) -> float:
    return chosen_cap() or (math.inf if state and state.exempt else DEFAULT_CAP)


def first_seen(size: int) -> State:
    return State(size, exempt=size > DEFAULT_CAP)


def read_state(layout: Layout) -> State | None:
    try:
        return msgspec.json.decode((layout.usage / "state.json").read_bytes(), type=State)
    except (OSError, msgspec.DecodeError):
        return None


def _write_state(layout: Layout, state: State) -> None:
    with suppress(OSError):
        write_atomic(layout.usage / "state.json", msgspec.json.encode(state))


def make_room(layout: Layout, key: str, needs: Needs, progress: Progress) -> bool:
    """Whether the build `key` fits now. Its room is kept while the caller holds its lock."""
    with _trimming(layout, progress, needs.kept) as trimming:
        if not trimming:
            return True
        added = trimming.cap / 4 if needs.bytes is None else needs.bytes
        room = int(added + trimming.usual_size(key))
        most = trimming.cap - room - _promised(layout, key)
        trimming.down_to(most - trimming.cap * _MARGIN)
        write_atomic(layout.locks / f"{key}.room", str(room).encode())
        return trimming.size <= most


def trim(layout: Layout, progress: Progress, *, alone: bool = False) -> bool:
    """Whether it is under its cap now. `alone` says that no command is using the cache."""
    with _trimming(layout, progress, alone=alone) as trimming:
        return not trimming or trimming.down_to(trimming.cap)


class _Trimming:
    def __init__(self, layout: Layout, usages: list[Usage], cap: float, progress: Progress) -> None:
        self.cap, self.size = cap, total(usages)
        self.kept: Collection[Path] = ()
        self.alone = False
        self.evicted: list[Usage] = []
        self._layout, self._left, self._progress = layout, set(usages), progress
        self._patience: float = _PATIENCE_SECONDS

    def usual_size(self, key: str) -> float:
        """What builds of its sort take beside their downloads."""
        sort = f"{key.partition('-')[0]}-"
        sizes = [one.own for one in self._builds() if one.part.path.name.startswith(sort)]
        return statistics.median(sizes or [0])

    def down_to(self, target: float) -> bool:
        for usage in sorted(self._left, key=_order):
            # A depot takes most of an hour to build, and is not given up for an estimate.
            if self.size <= (self.cap if _is_depot(usage) else target):
                break
            if usage.part.kind == "build":
                if self._evict_build(usage):
                    inodes = set(usage.inodes)
                    others = (u for u in self._left if u.part.kind != "build")
                    self._evict_downloads([u for u in others if not inodes.isdisjoint(u.inodes)])
            elif usage in self._left:
                self._evict_downloads([usage])
        return self.size <= self.cap

    def _builds(self) -> list[Usage]:
        return [usage for usage in self._left if usage.part.kind == "build"]

    def _evict_build(self, usage: Usage) -> bool:
        folder = usage.part.path
        lock = self._layout.locks / folder.name
        with if_free(lock) as unclaimed, if_free(Path(f"{lock}.users")) as unused:
            # One that was used or finished since the survey is not the oldest any more.
            if not (unclaimed and unused) or last_use(folder) not in (None, usage.used):
                return False
            if not folder.is_dir() or runs_from(folder):
                return False
            remove_build(folder)
        self._forget(usage)
        return True

    def _evict_downloads(self, usages: list[Usage]) -> None:
        """Those that no build links to: removing any other would free next to nothing."""
        kinds = ("package", "listing", *["lasting"] * self.alone)
        usages = [u for u in usages if u.part.kind in kinds and u.part.path not in self.kept]
        if usages := [u for u in usages if not any(map(self._links[0].get, u.inodes))]:
            with self._no_download() as quiet:
                if quiet:
                    self._layout.remove_downloads([usage.part.path for usage in usages])
                    for usage in usages:
                        self._forget(usage)

    @cached_property
    def _links(self) -> tuple[Counter[int], Counter[int]]:
        """For each file, how many the builds have, and how many the downloads."""
        of_builds, of_downloads = Counter[int](), Counter[int]()
        for usage in self._left:
            (of_builds if usage.part.kind == "build" else of_downloads).update(usage.inodes)
        return of_builds, of_downloads

    def _forget(self, usage: Usage) -> None:
        of_builds, of_downloads = self._links
        links = of_builds if usage.part.kind == "build" else of_downloads
        self.size -= usage.own
        for inode, size in zip(usage.inodes, usage.sizes, strict=True):
            links[inode] -= 1
            if not (of_builds[inode] or of_downloads[inode]):
                self.size -= size
        self._left.remove(usage)
        self.evicted.append(usage)

    @contextmanager
    def _no_download(self) -> Iterator[bool]:
        """Holds uv and rattler off, once they have finished."""
        while True:
            with if_free(self._layout.locks / "downloads") as free:
                if free or self._patience <= 0:
                    yield free
                    return
            self._progress.detail("waiting for another download to end, to make room in the cache")
            time.sleep(0.1)
            self._patience -= 0.1


@contextmanager
def _trimming(
    layout: Layout, progress: Progress, kept: Collection[Path] = (), alone: bool = False
) -> Iterator[_Trimming | None]:
    """None for a cache without a cap, which is then spared the survey."""
    if (state := read_state(layout)) is None:
        progress.detail("measuring the cache")
        state = first_seen(measured(layout.downloads, layout.builds, enough=DEFAULT_CAP))
    if cap_of(state) == math.inf:
        _write_state(layout, State(None, state.exempt))
        yield None
        return
    with locked(layout.locks / "eviction"):
        usages = survey(layout)
        trimming = _Trimming(layout, usages, cap_of(state), progress)
        trimming.kept, trimming.alone, before = kept, alone, trimming.size
        yield trimming
        _write_state(layout, State(trimming.size, state.exempt and trimming.size > DEFAULT_CAP))
    if builds := sum(usage.part.kind == "build" for usage in trimming.evicted):
        progress.say(
            f"evicted {counted(builds, 'unused build')} ({format_bytes(before - trimming.size)})"
            f" to keep the cache under {format_bytes(trimming.cap)}"
        )


def _promised(layout: Layout, own_key: str) -> int:
    """To other builds that are under way."""
    promised = 0
    for note in layout.locks.glob("*.room"):
        with if_free(note.with_suffix("")) as ended, suppress(OSError, ValueError):
            if ended or last_use(layout.builds / note.stem):
                note.unlink()
            elif note.stem != own_key:
                promised += int(note.read_bytes())
    return promised


def _is_depot(usage: Usage) -> bool:
    return last_use(usage.part.path) is not None and (usage.part.path / "depot").is_dir()


def _order(usage: Usage) -> tuple[bool, bool, float]:
    """What a killed build left goes first, and Julia's depots last."""
    unfinished = usage.part.kind == "build" and last_use(usage.part.path) is None
    return _is_depot(usage), not unfinished, usage.used


@contextmanager
def if_free(lock: Path) -> Iterator[bool]:
    """Holds the lock for the block, unless someone has it."""

    def refuse() -> None:
        raise BlockingIOError

    with ExitStack() as stack:
        try:
            stack.enter_context(locked(lock, on_wait=refuse))
        except BlockingIOError:
            free = False
        else:
            free = True
        yield free
