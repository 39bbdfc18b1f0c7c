"""256 B leak after a first step that peaks at 128 MiB and leaves 64 MiB of holes."""

from native import leak


def setup():
    return {"keep": None}


def step(state):
    if state["keep"] is None:
        n = 2048
        state["keep"] = [b"x" * n for _ in range(65536)][::2]
    leak(256)
