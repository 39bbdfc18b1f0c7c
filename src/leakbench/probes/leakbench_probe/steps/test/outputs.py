"""Keeps a second pytest from harming the outputs of the first: logs, reports and caches.

Any plugin may open one as pytest starts or ends, so they are not known by name. While this is on,
a write to a file that was there already goes to a copy, and its removal is left out.
"""

from __future__ import annotations

import builtins
import functools
import io
import os
import shutil
import tempfile
from typing import Any, Callable

_TO_WRITE = os.O_WRONLY | os.O_RDWR


class Sparing:
    def __init__(self, folder: str) -> None:
        """The copies go to `folder`."""
        self._on, self._folder = False, folder
        self._swaps: list[tuple[Any, str, Any, Any]] = []
        self._made = {os.path.realpath(folder)}  # by this process, which may do as it likes there
        self._gone: set[str] = set()  # as far as this process knows
        self._wrap((builtins, io), "open", self._open)
        self._wrap((os,), "open", self._open)
        self._wrap((os,), "mkdir", self._mkdir)
        self._wrap((shutil,), "rmtree", self._remove)
        for name in ("remove", "unlink", "rmdir"):
            self._wrap((os,), name, self._remove)
        for name in ("rename", "replace"):
            self._wrap((os,), name, self._move)

    def turn(self, on: bool) -> None:
        self._on = on
        for module, name, real, wrapper in self._swaps:
            if getattr(module, name) is (real if on else wrapper):  # or someone else has patched it
                setattr(module, name, wrapper if on else real)

    def _wrap(self, modules: tuple[Any, ...], name: str, guard: Callable[..., Any]) -> None:
        real = getattr(modules[0], name)

        def guarded(*given: Any, **named: Any) -> Any:
            by_path = given and isinstance(given[0], (str, bytes, os.PathLike))
            if not self._on or not by_path or any(key.endswith("dir_fd") for key in named):
                return real(*given, **named)
            return guard(real, *given, **named)

        # As a class's attribute a function would be bound, and the real one is not.
        wrapper = functools.update_wrapper(functools.partial(guarded), real)
        for abilities in (os.supports_dir_fd, os.supports_fd):
            abilities.update([wrapper] * (real in abilities))
        self._swaps += [(module, name, real, wrapper) for module in modules]

    def _is_spared(self, path: Any) -> bool:
        """Notes a new one as this process's own."""
        name = _resolved(path)
        if not os.path.lexists(name):
            self._made.add(name)
        while name not in self._made and name != os.path.dirname(name):
            name = os.path.dirname(name)
        return name not in self._made

    def _open(self, real: Any, path: Any, *given: Any, **named: Any) -> Any:
        how = given[0] if given else named.get("mode", named.get("flags", "r"))
        writes = how & _TO_WRITE if isinstance(how, int) else set(how) & set("wax+")
        if writes and self._is_spared(path) and os.path.isfile(path):
            copy = os.path.join(tempfile.mkdtemp(dir=self._folder), "copy")
            if _resolved(path) not in self._gone:
                shutil.copyfile(path, copy)
            path = copy
        return real(path, *given, **named)

    def _mkdir(self, real: Any, path: Any, *given: Any, **named: Any) -> None:
        name = _resolved(path)
        if not (self._is_spared(path) and any(f"{name}/".startswith(f"{o}/") for o in self._gone)):
            real(path, *given, **named)

    def _remove(self, real: Any, path: Any, *given: Any, **named: Any) -> None:
        if self._is_spared(path):
            self._gone.add(_resolved(path))
        else:
            real(path, *given, **named)

    def _move(self, real: Any, source: Any, target: Any) -> None:
        if self._is_spared(source):  # as when a log is rotated
            self._gone.add(_resolved(source))
        elif not self._is_spared(target):
            real(source, target)
        elif os.path.isfile(source):
            os.remove(source)


def _resolved(path: Any) -> str:
    folder, name = os.path.split(os.path.abspath(os.fsdecode(path)))
    return os.path.join(os.path.realpath(folder), name)
