"""What only a library can tell of its own memory. One is asked only if it is loaded."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any, NamedTuple


class View(NamedTuple):
    """An object that shows `part` bytes, and keeps the `whole` of its base alive."""

    part: int
    whole: int
    base: object = None


class Library:
    def view(self, item: Any) -> View | None:
        """`item` is of one of its types."""
        return None

    def allocator(self, module: Any) -> str | None:
        """The one that it uses, if it holds several; empty for malloc."""
        return None

    def pooled(self, module: Any) -> int:
        """The bytes in use in that allocator, as against the pages that it keeps."""
        return 0

    def return_pages(self, module: Any) -> None:
        """Those that are free, if it gives them back only when asked."""


class _Arrow(Library):
    def view(self, item: Any) -> View:
        return View(item.nbytes, item.get_total_buffer_size())

    def allocator(self, module: Any) -> str:
        name: str = module.default_memory_pool().backend_name
        return "" if name == "system" else name

    def pooled(self, module: Any) -> int:
        return int(module.total_allocated_bytes())

    def return_pages(self, module: Any) -> None:
        module.default_memory_pool().release_unused()


class _NumPy(Library):
    def view(self, item: Any) -> View | None:
        base = item.base
        if base is None:
            return None
        return View(item.nbytes, base.nbytes if hasattr(base, "nbytes") else len(base), base)


class _Torch(Library):
    def view(self, item: Any) -> View | None:
        if type(item).__name__ != "Tensor":
            return None
        storage = getattr(item, "untyped_storage", item.storage)()
        return View(item.numel() * item.element_size(), storage.size() * storage.element_size())


LIBRARIES = {"pyarrow": _Arrow(), "numpy": _NumPy(), "torch": _Torch()}


def allocator_of(package: str) -> str | None:
    with suppress(KeyError, AttributeError):
        return LIBRARIES[package].allocator(sys.modules[package])
    return None


def pooled() -> int:
    total = 0
    for package, library in LIBRARIES.items():
        with suppress(KeyError, AttributeError):  # it is not loaded, or is an old release
            total += library.pooled(sys.modules[package])
    return total


def return_pages() -> None:
    for package, library in LIBRARIES.items():
        with suppress(KeyError, AttributeError):
            library.return_pages(sys.modules[package])
