"""Reaches into child processes. Each Python one runs a thread that takes orders from a folder.

Every child imports this, so it imports little. It holds no descriptor, which a child might close.
"""

from __future__ import annotations

import _thread
import os
import time
from typing import Any

FOLDER = "LEAKBENCH_EXPLAIN_FOLDER"
_STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")
_POLL = 0.02


def enlist_children(folder: str) -> None:
    """A fork gets its thread from a hook, and a new interpreter from startup/sitecustomize.py."""
    os.environ[FOLDER] = folder
    os.environ["PYTHONPATH"] = ":".join(filter(None, [_STARTUP, os.environ.get("PYTHONPATH")]))
    os.register_at_fork(after_in_child=lambda: _start(folder))


def join() -> None:
    folder = os.environ[FOLDER]
    os.register_at_fork(after_in_child=lambda: _start(folder))
    _start(folder)


def _start(folder: str) -> None:
    _thread.start_new_thread(_serve, (os.path.join(folder, str(os.getpid())),))


def _serve(stem: str) -> None:
    inspector = None
    while True:
        time.sleep(_POLL)
        if os.access(f"{stem}.order", os.F_OK):
            os.rename(f"{stem}.order", f"{stem}.taken")
            import json

            try:
                from .inspector import Inspector

                with open(f"{stem}.taken") as order:
                    home, method, arguments = json.load(order)
                inspector = inspector or Inspector(home)
                answer = {"result": inspector.call(method, *arguments)}
            except Exception as error:
                answer = {"error": f"{type(error).__name__}: {error}"}
            write(f"{stem}.answer", answer)
            del answer


def write(path: str, content: Any) -> None:
    import json

    with open(f"{path}.part", "w") as file:
        json.dump(content, file)
    os.rename(f"{path}.part", path)
