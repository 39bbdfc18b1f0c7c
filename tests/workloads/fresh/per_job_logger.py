"""Logs each job under its own name; leaks because logging keeps every logger for ever."""

import logging
import os
import time
import uuid


def setup():
    parent = logging.getLogger("jobs")
    parent.addHandler(logging.FileHandler(os.devnull))
    parent.setLevel(logging.INFO)
    parent.propagate = False
    return parent


def step(parent):
    log = parent.getChild(uuid.uuid4().hex)
    log.info("started")
    time.sleep(0.01)
    log.info("finished with status %d", 0)
