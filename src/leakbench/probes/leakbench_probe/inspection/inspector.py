"""All that can be asked of one process. Arguments and answers are JSON, as a worker's must be."""

from __future__ import annotations

import gc
import sys
from contextlib import nullcontext
from typing import Any

from . import allocators, gauges, places
from .calls import Calls
from .losses import Losses
from .native import Native
from .objects import Objects


class Inspector:
    def __init__(self, home: str) -> None:
        self.home = home
        self.extra: list[object] = []  # whatever else is the probe's own, and no suspect
        self.objects = Objects(self, home)
        self.native = Native(home)
        self.calls = Calls(home)
        self.losses = Losses(home)

    def start(self) -> None:
        gc.unfreeze()  # the collector lists no frozen object

    def call(self, method: str, *arguments: Any) -> Any:
        part, _, name = method.rpartition(".")
        # Under a name, so that a census finds it among the probe's variables.
        tidy = gauges.own_cycles_freed() if name in ("count", "count_last") else nullcontext()
        with tidy:
            return getattr(getattr(self, part) if part else self, name)(*arguments)

    def read(self) -> dict[str, int]:
        gauges.collect()
        return gauges.read()

    def watch_holder(self, index: int) -> bool:
        """Starts to look for the line that adds to it, if its entries can be counted."""
        length = self.objects.length(index)
        if length:
            self.calls = Calls(self.home)
            self.calls.start("entries", length)
        return bool(length)

    def runs(self) -> str:
        """The function that multiprocessing started this process with, if it is a package's."""
        current = getattr(sys.modules.get("multiprocessing"), "current_process", object)()
        target: Any = getattr(current, "_target", None)
        module = getattr(target, "__module__", None)
        if not hasattr(target, "__qualname__") or places.module_owner(module).startswith("<"):
            return ""
        return f"{module}.{target.__qualname__}"

    def descriptors(self) -> dict[str, int]:
        return gauges.descriptor_kinds()

    def allocators(self) -> list[dict[str, Any]]:
        return allocators.loaded()

    def packages(self) -> dict[str, list[str]]:
        """The import names in use, by the folder that they are installed in."""
        found: dict[str, set[str]] = {}
        for module in list(sys.modules.values()):
            file = places.attributes(module).get("__file__")
            if type(file) is str and "-packages/" in file:
                folder = file.rpartition("-packages/")[0] + "-packages"
                found.setdefault(folder, set()).add(places.owner(file))
        return {folder: sorted(names) for folder, names in found.items()}
