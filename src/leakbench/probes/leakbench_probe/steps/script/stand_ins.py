"""Idle stand-ins for the profilers that a script imports."""

from __future__ import annotations

import importlib.util
import sys
from contextlib import contextmanager
from typing import Any, Iterator


class Idle(int):
    """Any module, function, snapshot or reading. As a number it is 1, so that it can divide."""

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return ["profile", "memory_usage"]
        if name.startswith("__"):
            raise AttributeError(name)
        return {"memory_usage": _memory_usage, "runcall": _runcall}.get(name, self)

    def __call__(self, *given: Any, **_: Any) -> Any:
        decorates = len(given) == 1 and callable(given[0]) and not isinstance(given[0], type)
        return given[0] if decorates else self

    def __getitem__(self, key: object) -> Idle:
        return self

    def __len__(self) -> int:
        return 2  # as in `current, peak = get_traced_memory()`

    def __iter__(self) -> Iterator[Idle]:
        return iter((self, self))

    def __enter__(self) -> Idle:
        return self

    def __exit__(self, *_: object) -> None:
        return None


IDLE = Idle(1)


def _runcall(function: Any, *given: Any, **named: Any) -> Any:
    return function(*given, **named)


def _memory_usage(proc: Any = None, *_: Any, retval: bool = False, **__: Any) -> Any:
    """memory_profiler's runs the function that it is given."""
    parts = list(proc) if isinstance(proc, (list, tuple)) else [proc]
    args, keywords = parts[1] if parts[1:] else (), parts[2] if parts[2:] else {}
    result = parts[0](*args, **keywords) if callable(parts[0]) else None
    return (IDLE, result) if retval else IDLE


@contextmanager
def importing(dotted: str) -> Iterator[None]:
    """Only the script's own import gets the stand-in, and psutil only where it is missing."""
    parts = dotted.split(".")
    names = [".".join(parts[: count + 1]) for count in range(len(parts))]
    if parts[0] == "psutil" and (sys.modules.get("psutil") or importlib.util.find_spec("psutil")):
        names = []
    modules: dict[str, Any] = sys.modules
    real = {name: modules[name] for name in names if name in modules}
    modules.update(dict.fromkeys(names, IDLE))
    try:
        yield
    finally:
        for name in names:
            del modules[name]
        modules.update(real)
