"""The numbers of a range that is kept going."""

from __future__ import annotations

from contextlib import suppress
from itertools import chain, count, islice, repeat
from typing import Callable, Generator, Iterable, Iterator

_NEGLIGIBLE = 16  # bytes a pass, as in the rule
_FALLEN = 4  # times less than it was


class Counting:
    """Counts on past the range's end. There may be nothing to do there, such as no such page.

    So if memory grew with the script's own numbers and stops with later ones, it goes back to its
    own for as long as they keep it growing.
    """

    def __init__(self, weigh: Callable[[], int], at_own_end: Callable[[], None]) -> None:
        self._weigh, self._at_own_end = weigh, at_own_end
        self._later: Iterator[int] | None = None
        self._beyond = self._repeating = self._cannot_repeat = False
        self.starts_over = self.went_back = False

    def numbers(self, own: range) -> Iterable[int]:
        if self._cannot_repeat and self._later:
            self._beyond = True
            return self._later
        # A count down, continued, would give sizes and seeds below zero.
        with suppress(OverflowError):
            if len(own) and own.step > 0:
                return self._counting(own)
        return own

    def is_to_blame(self) -> bool:
        """After an error: whether a number that the script would not have met may be why."""
        beyond, repeating = self._beyond, self._repeating
        self._beyond = self._repeating = False
        self._cannot_repeat = repeating
        self.starts_over = self.starts_over or (beyond and not repeating)
        return beyond

    def _counting(self, own: range) -> Iterator[int]:
        last = own[-max(1, len(own) // 4) :]
        yield from own[: -len(last)]
        pace = yield from self._weighed(iter(last), len(last))
        self._at_own_end()
        self._beyond = True
        later = self._later = count(own[-1] + own.step, own.step)
        if pace >= _NEGLIGIBLE:
            size, now = len(last), pace
            while now >= max(_NEGLIGIBLE, pace / _FALLEN):
                now = yield from self._weighed(later, size)
                size *= 2
            yield from self._own_again(last, max(_NEGLIGIBLE, _FALLEN * now))
        yield from later

    def _own_again(self, last: range, least: float) -> Iterator[int]:
        self._repeating, size, again = True, len(last), chain.from_iterable(repeat(last))
        while (yield from self._weighed(again, size)) >= least:
            self.went_back, size = True, 2 * size
        self._repeating = self.went_back = False

    def _weighed(self, numbers: Iterator[int], size: int) -> Generator[int, None, float]:
        """Gives the bytes gained a pass."""
        before = self._weigh()
        yield from islice(numbers, size)
        return (self._weigh() - before) / size
