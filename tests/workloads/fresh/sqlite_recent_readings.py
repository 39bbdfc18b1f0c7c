"""Stores readings in in-memory SQLite; clean because rows over eight seconds old are deleted."""

import os
import sqlite3
import time


def setup():
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE readings (taken REAL, raw BLOB)")
    db.execute("CREATE INDEX by_time ON readings (taken)")
    return db


def step(db):
    now = time.monotonic()
    with db:
        db.executemany(
            "INSERT INTO readings VALUES (?, ?)", [(now, os.urandom(300)) for _ in range(20)]
        )
        db.execute("DELETE FROM readings WHERE taken < ?", (now - 8,))
    time.sleep(0.01)
