"""64 B appended per step to a buffer whose capacity doubles."""


def setup():
    return {"n": 0, "buf": bytearray(64)}


def step(state):
    n, buf = state["n"], state["buf"]
    if n + 64 > len(buf):
        state["buf"] = bytearray(2 * len(buf))
        state["buf"][:n] = buf
    state["buf"][n : n + 64] = b"x" * 64
    state["n"] = n + 64
