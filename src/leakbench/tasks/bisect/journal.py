"""What earlier bisections measured and resolved, kept in the cache and never among the results."""

import datetime
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from leakbench import __version__
from leakbench.catalog.lock import Build, Lock, digest, read_lock, write_lock
from leakbench.environments.builds.releases import Release, lock_release
from leakbench.environments.cache import Cache
from leakbench.environments.indexes.configured import origins
from leakbench.environments.indexes.solver import is_past
from leakbench.files import write_atomic
from leakbench.measuring.workload import Workload
from leakbench.progress import Progress
from leakbench.tasks.bisect.inputs import Inputs, inputs_of
from leakbench.trace import Run
from leakbench.verdict.doubts import doubts_of

FORMAT = 4


class Attempt(Struct, frozen=True):
    run: Run
    versions: dict[str, str] = {}  # of the packages that it ran with, where known
    reused: bool = False
    package: str = ""


class _Entry(Struct, frozen=True):
    attempt: Attempt
    inputs: Inputs


class Journal:
    def __init__(self, cache: Cache, fresh: bool) -> None:
        self.cache = cache
        self._folder = cache.downloads("bisect")
        self.fresh = fresh
        self._of_today: dict[Path, Lock] = {}  # tomorrow they may resolve otherwise

    def attempt(
        self,
        key: object,
        measure: Callable[[], Attempt],
        workload: Workload | None = None,
        more: Sequence[Path] = (),
    ) -> Attempt:
        """An earlier attempt serves while `key` is the same, and so is all that its run read.

        `workload` is the user's own, if it was no case. `more` are files that it depends on.
        """
        path = self._path(key, ".json")
        with suppress(OSError, msgspec.MsgspecError):
            entry = msgspec.json.decode(path.read_bytes(), type=_Entry)
            if not self.fresh and entry.inputs.still_hold(workload):
                return msgspec.structs.replace(entry.attempt, reused=True)
        path.unlink(missing_ok=True)
        started = time.time_ns()
        attempt = measure()
        run = attempt.run
        # A failure or an unread channel may be the machine's fault, and is worth another try.
        settled = run.status == "ok" and all(one.kind != "unseen" for one in doubts_of(run))
        if settled and (inputs := inputs_of(workload, run.files, more, started)):
            write_atomic(path, msgspec.json.encode(_Entry(attempt, inputs)))
        return attempt

    def lock(
        self,
        release: Release,
        like: Lock | None,
        progress: Progress,
        python: str | None = None,
        requirements: Sequence[str] = (),
        build: Build | None = None,
        as_of: datetime.date | None = None,
        without: Sequence[str] = (),
    ) -> Lock:
        """Raises BuildError."""
        key = [release.package, release.version, like, python, requirements, build or Build()]
        path = self._path([key, as_of, origins(), *without], ".toml")
        if not path.exists() and path not in self._of_today:
            progress.say("resolving")
            lock = lock_release(
                release,
                self.cache,
                requirements=requirements,
                without=without,
                python=python,
                like=like,
                build=build,
                as_of=as_of,
                progress=progress,
            )
            if is_past(lock.request.as_of):
                write_lock(path, lock)
            else:
                self._of_today[path] = lock
        return self._of_today.get(path) or read_lock(path)

    def _path(self, key: object, suffix: str) -> Path:
        return self._folder / f"{digest([FORMAT, __version__, key])}{suffix}"
