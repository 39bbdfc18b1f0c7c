"""What a changed script calls, to keep its loop going and to tell where it would have ended."""

from __future__ import annotations

import threading
from contextlib import contextmanager
from typing import Any, Iterable, Iterator

from ...doubts.clock import Clock
from ...gauge import malloc
from ..gate import Gate
from .counting import Counting
from .execution import Hooks
from .waits import Waits


class Stepper(Gate, Hooks):
    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self.counting = Counting(malloc.weigh, self._at_own_end)
        self.waits = Waits(lambda: self._entries > 0, ours=1)
        self.ended = False
        self.first_round: int | None = None  # its passes, if the loop then met its values again
        self.own_passes: int | None = None  # those that it had made when it would have ended
        self.outer_passes = self.rounds = 0
        self._settings: dict[int, int] = {}  # how often the first repetition made each
        self._round = threading.local()

    def loop(self) -> Any:
        self._round.began = None
        return super().loop()

    def limit(self, test: object, ends_if: bool) -> bool:
        """In place of a test that would end the loop."""
        if bool(test) == ends_if and self.own_passes is None:
            self._at_own_end()
        return not ends_if

    def may_set(self, setting: int) -> bool:
        if first := self._made() <= 1:
            self._settings[setting] = self._settings.get(setting, 0) + 1
        return first or self._settings.get(setting) != 1

    def _at_own_end(self) -> None:
        if self.own_passes is None and self._entries > 0:
            self.own_passes = self._made()
            self._take_back()  # so that there is a sample from before the added passes

    @contextmanager
    def to_its_end(self) -> Iterator[None]:
        """Around a loop that is not kept going, so that its last passes are sampled too."""
        try:
            yield
        except SystemExit:
            self._pause_at_the_end()
            raise
        self._pause_at_the_end()

    def _pause_at_the_end(self) -> None:
        """Only the first time, as an inner loop ends again and again."""
        me = threading.get_ident()
        if self.ended or self._entries < 0:
            return
        with self._changed:
            if self._made():
                self.ended = True
                self._take_back()
                self.paused.add(me)
                self._changed.notify_all()
                self._changed.wait_for(lambda: me not in self.paused)
                self._looping.discard(me)

    def count_outer(self) -> None:
        self.outer_passes += 1

    def next_round(self) -> bool:
        """False once a round has made no pass, as over a generator that is used up."""
        began, self._round.began = getattr(self._round, "began", None), self._made()
        if began is not None:
            self.rounds += 1
            self._at_own_end()
        return began is None or (self._entries > 0 and began != self._round.began)

    def values(self, items: Any, counts_on: bool, used: bool) -> Iterable[Any]:
        inner = getattr(items, "iterable", items) if "tqdm" in type(items).__name__ else items
        if (
            counts_on
            and type(inner) is range
            and not self.counting.starts_over
            and self._entries > 0
        ):
            return self.counting.numbers(inner)
        if used and self.rounds and self.first_round is None and self._entries > 0:
            self.first_round = self._made()
        values: Iterable[Any] = items
        return values

    def moved_on(self, numbers: range) -> range:
        shift = max(0, self._made() - 1) * len(numbers) * abs(numbers.step)
        return range(numbers.start + shift, numbers.stop + shift, numbers.step)

    def counted_too_far(self) -> bool:
        return self.counting.is_to_blame()
