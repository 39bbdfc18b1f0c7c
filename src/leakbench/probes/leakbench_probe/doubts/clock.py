"""Whether the steps read the clock, by a profile of the first of them."""

from __future__ import annotations

import re
import sys
from typing import Any

from .. import places

_READS = re.compile(
    r"<built-in method (time\.((time|monotonic|perf_counter|process_time|clock_gettime)(_ns)?"
    r"|localtime|gmtime|strftime)|(datetime\.)*(now|utcnow|today))>"
)
# Python's own functions that read it for their caller: an event loop's, and sched's.
_FOR_THE_CALLER = ("time", "run")


class Clock:
    """Start and stop it in the thread that makes the steps."""

    def __init__(self) -> None:
        self.was_read = self.wanted = False
        self._profile: Any = None

    def start(self) -> None:
        if self.wanted and not (self.was_read or self._profile):
            try:
                from _lsprof import Profiler

                if sys.getprofile():
                    raise ValueError
                self._profile = Profiler()
                self._profile.enable()
            except (ImportError, ValueError):  # the workload has a profiler of its own
                self.was_read, self._profile = True, None

    def stop(self) -> None:
        profile, self._profile = self._profile, None
        if profile is None:
            return
        profile.disable()
        stats = profile.getstats()
        entries = [one for one in stats if not isinstance(one.code, str)]
        readers = {one.code for one in entries if _reads(one.calls)}
        helpers = {code for code in readers if code.co_name in _FOR_THE_CALLER}
        readers |= {one.code for one in entries if any(c.code in helpers for c in one.calls or ())}
        # A script's loop was running already, so the reads that it makes have no caller.
        in_the_loop = _reads(stats) > sum(_reads(one.calls) for one in stats)
        self.was_read = in_the_loop or any(
            places.is_own(c) or places.is_installed(c) for c in readers
        )


def _reads(calls: list[Any] | None) -> int:
    return sum(c.callcount for c in calls or () if isinstance(c.code, str) and _READS.match(c.code))
