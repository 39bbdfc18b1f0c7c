"""Asking a server again after a failure that may pass."""

import datetime
import os
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TypeVar

_RETRIES = 5
_FIRST_WAIT = 0.25  # seconds; it doubles
LONGEST_WAIT = 60
_LONGEST_IN_ALL = 150

Answer = TypeVar("Answer")


class Passing(Exception):
    """A failure that another try may not meet."""

    def __init__(self, cause: object, retry_after: str | None = None) -> None:
        self.wait = _seconds(retry_after or "0")
        asked = f"; it asks to be left alone for {self.wait:.0f} s" * (self.wait > LONGEST_WAIT)
        super().__init__(f"{cause}{asked}")


def patiently(ask: Callable[[], Answer]) -> Answer:
    """Raises the last Passing."""
    import tenacity  # slow to import, and most commands ask no index

    def wait(state: tenacity.RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        assert isinstance(error, Passing)
        return max(error.wait, tenacity.wait_exponential(_FIRST_WAIT, LONGEST_WAIT)(state))

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, Passing) and error.wait <= LONGEST_WAIT
        ),
        stop=tenacity.stop_after_attempt(1 + uv_setting("UV_HTTP_RETRIES", _RETRIES))
        | tenacity.stop_before_delay(_LONGEST_IN_ALL),
        wait=wait,
        sleep=_sleep,
        reraise=True,
    )(ask)


def uv_setting(name: str, default: int) -> int:
    """So that one variable holds for uv's requests and for ours."""
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else default


def _sleep(seconds: float) -> None:
    time.sleep(seconds)


def _seconds(retry_after: str) -> float:
    """The header is a count of seconds, or a date."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError, TypeError):
        now = datetime.datetime.now(datetime.UTC)
        return (parsedate_to_datetime(retry_after) - now).total_seconds()
    return 0
