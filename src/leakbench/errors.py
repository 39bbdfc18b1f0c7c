"""Errors that reach the user as a message, never as a traceback."""

import difflib
from collections.abc import Iterable

EXIT_FOUND = 1
EXIT_BAD_INPUT = 2
EXIT_NO_ANSWER = 3


class LeakbenchError(Exception):
    """Bad input. The message names the cause and the remedy."""

    exit_code = EXIT_BAD_INPUT


class NoAnswer(LeakbenchError):
    """The input is fine, but nothing can be measured."""

    exit_code = EXIT_NO_ANSWER


class BuildError(NoAnswer):
    """An environment or a workload cannot be built."""


class Unreachable(BuildError):
    """A package server that only some users can reach did not answer; asv records a skip."""


class NoHardware(NoAnswer):
    """The machine lacks a device that the workload needs."""


def unknown(what: str, name: str, known: Iterable[str]) -> LeakbenchError:
    """The error for a name that does not exist, with the nearest ones that do."""
    names = list(known)
    if not names:
        return LeakbenchError(f"unknown {what} '{name}'; there are none.")
    containing = [other for other in names if name and name.lower() in other.lower()]
    near = containing[:5] or difflib.get_close_matches(name, names, n=3, cutoff=0.5)
    hint = f"Did you mean {', '.join(near)}?" if near else f"Choose from {', '.join(names)}."
    return LeakbenchError(f"unknown {what} '{name}'. {hint}")
