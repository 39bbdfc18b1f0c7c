"""A JSON round trip of about 200 microseconds, and nothing kept."""

import json


def setup():
    return []


def step(kept):
    json.loads(json.dumps([{"id": n, "tags": ["a", "b"]} for n in range(100)]))
