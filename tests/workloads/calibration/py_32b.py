"""One 32 B object gets a reference nobody drops."""

import ctypes

incref = ctypes.pythonapi.Py_IncRef
incref.argtypes = [ctypes.py_object]
incref.restype = None


def setup():
    return {"i": 0}


def step(state):
    state["i"] += 1
    incref(complex(state["i"], 1))
