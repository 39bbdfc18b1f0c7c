"""Replacing one of asv's own functions, where it offers no extension point."""

from collections.abc import Callable
from typing import Any

from leakbench.errors import LeakbenchError

Stock = Callable[..., Any]


def wrap(owner: Any, name: str, wrapper: Stock) -> None:
    """`wrapper` gets what was there as its first argument."""
    stock = stock_function(owner, name)

    def wrapped(*given: Any, **options: Any) -> Any:
        return wrapper(stock, *given, **options)

    setattr(owner, name, wrapped)


def swap(owner: Any, name: str, replacement: object) -> Any:
    """Returns what was there. A newer asv may lack it, and would then run unchanged and wrong."""
    stock = stock_function(owner, name)
    setattr(owner, name, replacement)
    return stock


def stock_function(owner: Any, name: str) -> Any:
    if not callable(stock := getattr(owner, name, None)):
        raise LeakbenchError(
            f"this asv has no {owner.__name__}.{name}, which leakbench builds on."
            " Install the one that it was made for: pip install 'asv<0.7'"
        )
    return stock
