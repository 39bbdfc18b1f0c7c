"""Bounded lru_cache of 4096 B values, full after 128 steps."""

import functools


def setup():
    return {"i": 0, "f": functools.lru_cache(128)(lambda i: i.to_bytes(8, "big") * 512)}


def step(state):
    state["i"] += 1
    state["f"](state["i"])
