"""What was measured and resolved earlier, kept in the cache and never among the results."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from leakbench import __version__
from leakbench.catalog.lock import Lock, digest, read_lock, write_lock
from leakbench.environments.cache import Cache
from leakbench.environments.indexes.solver import is_past
from leakbench.files import write_atomic
from leakbench.measuring.workload import Workload
from leakbench.tasks.versions.inputs import Inputs, inputs_of
from leakbench.trace import Run
from leakbench.verdict.doubts import doubts_of

FORMAT = 5


class _Entry(Struct, frozen=True):
    run: Run
    inputs: Inputs


class Journal:
    def __init__(self, cache: Cache, fresh: bool) -> None:
        self._folder = cache.downloads("bisect")
        self.fresh = fresh
        self._of_today: dict[Path, Lock] = {}  # tomorrow they may resolve otherwise

    def run(
        self,
        key: object,
        measure: Callable[[], Run],
        workload: Workload | None = None,
        more: Sequence[Path] = (),
    ) -> tuple[Run, bool]:
        """The run, and whether it is an earlier one: of the same `key`, and with all as it read it.

        `workload` is the user's own, if it was no case. `more` are files that it depends on.
        """
        path = self._path(key, ".json")
        with suppress(OSError, msgspec.MsgspecError):
            entry = msgspec.json.decode(path.read_bytes(), type=_Entry)
            if not self.fresh and entry.inputs.still_hold(workload):
                return entry.run, True
        path.unlink(missing_ok=True)
        started = time.time_ns()
        run = measure()
        # A failure or an unread channel may be the machine's fault, and is worth another try.
        settled = run.status == "ok" and all(one.kind != "unseen" for one in doubts_of(run))
        if settled and (inputs := inputs_of(workload, run.files, more, started)):
            write_atomic(path, msgspec.json.encode(_Entry(run, inputs)))
        return run, False

    def lock(self, key: object, resolve: Callable[[], Lock]) -> Lock:
        path = self._path(key, ".toml")
        if not path.exists() and path not in self._of_today:
            lock = resolve()
            if is_past(lock.request.as_of):
                write_lock(path, lock)
            else:
                self._of_today[path] = lock
        return self._of_today.get(path) or read_lock(path)

    def _path(self, key: object, suffix: str) -> Path:
        return self._folder / f"{digest([FORMAT, __version__, key])}{suffix}"
