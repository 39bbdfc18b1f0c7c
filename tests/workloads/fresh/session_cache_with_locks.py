"""Caches sessions in a bounded LRU; leaks because the per-session locks outlive eviction."""

import os
import threading
import time
import uuid

from cachetools import LRUCache


def setup():
    return LRUCache(maxsize=1000), {}


def step(state):
    sessions, locks = state
    session_id = uuid.uuid4().hex
    with locks.setdefault(session_id, threading.Lock()):
        sessions[session_id] = {"cart": os.urandom(3000), "created": time.time()}
    time.sleep(0.004)
