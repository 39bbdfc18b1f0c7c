"""Steps into a method of a test library."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable


def hook(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """`around` gets the real method, `self`, and the arguments. A missing method is left out.

    On the class, as a fixture may hand out a bound method.
    """
    found = inspect.getattr_static(owner, name, None)
    real = found.__func__ if isinstance(found, classmethod) else found
    if not inspect.isfunction(real):
        return

    @functools.wraps(real)
    def hooked(self: Any, /, *given: Any, **named: Any) -> Any:
        __tracebackhide__ = True
        return around(real, self, given, named)

    setattr(owner, name, hooked if real is found else classmethod(hooked))
