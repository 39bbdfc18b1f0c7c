"""Issues tokens in in-memory SQLite; leaks because expired rows are flagged, never deleted."""

import secrets
import sqlite3
import time


def setup():
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE tokens (id INTEGER PRIMARY KEY, token TEXT, expired INTEGER)")
    return db


def step(db):
    with db:
        for _ in range(5):
            row = db.execute("INSERT INTO tokens VALUES (NULL, ?, 0)", (secrets.token_hex(64),))
            db.execute("UPDATE tokens SET expired = 1 WHERE id = ?", (row.lastrowid - 100,))
    time.sleep(0.005)
