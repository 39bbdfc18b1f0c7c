"""Lets jobs that run side by side take turns, when the cache has no room for all their builds."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager


class WaitingJobs:
    def __init__(self) -> None:
        self._held: Counter[int] = Counter()  # builds, by thread
        self._released = threading.Condition()

    @contextmanager
    def holding(self) -> Iterator[None]:
        thread = Counter([threading.get_ident()])
        with self._released:
            self._held += thread
        try:
            yield
        finally:
            with self._released:
                self._held -= thread
                if threading.get_ident() not in self._held:
                    self._released.notify_all()

    def may_wait(self) -> bool:
        """Only a thread that holds nothing does, so that no two can wait for each other."""
        with self._released:
            return bool(self._held) and threading.get_ident() not in self._held

    def wait(self) -> None:
        """Until another thread has let go of all its builds."""
        with self._released:
            if self._held:
                self._released.wait()
