"""Buffers access log records; clean because the handler flushes every 1500 records."""

import logging
import logging.handlers
import os
import time
import uuid


def setup():
    log = logging.getLogger("access")
    log.addHandler(logging.handlers.MemoryHandler(1500, target=logging.FileHandler(os.devnull)))
    log.setLevel(logging.INFO)
    log.propagate = False
    return log


def step(log):
    log.info("GET /items/%s %d", uuid.uuid4().hex, 200)
    time.sleep(0.003)
