"""Caches permissions by token; clean because entries are capped and expire in ten seconds."""

import random
import secrets
import time

from cachetools import TTLCache


def setup():
    return TTLCache(maxsize=10_000, ttl=10)


def step(cache):
    token = secrets.token_urlsafe(24)
    cache[token] = {f"project:{random.randrange(5000)}:read" for _ in range(15)}
    time.sleep(0.004)
