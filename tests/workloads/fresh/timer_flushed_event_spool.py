"""Spools events to a temporary file; clean because a timer drains them every four seconds."""

import json
import queue
import tempfile
import threading
import time
import uuid


def schedule(events):
    timer = threading.Timer(4, flush, args=(events,))
    timer.daemon = True
    timer.start()


def flush(events):
    with tempfile.TemporaryFile("w") as spool:
        json.dump([events.get() for _ in range(events.qsize())], spool)
    schedule(events)


def setup():
    events = queue.SimpleQueue()
    schedule(events)
    return events


def step(events):
    for kind in ("view", "scroll", "click"):
        events.put({"id": uuid.uuid4().hex, "kind": kind, "at": time.time()})
    time.sleep(0.003)
