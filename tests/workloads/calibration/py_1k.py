"""One 1 KiB bytes object gets a reference nobody drops."""

import ctypes

incref = ctypes.pythonapi.Py_IncRef
incref.argtypes = [ctypes.py_object]
incref.restype = None


def setup():
    return 1024 - 33


def step(state):
    incref(b"x" * state)
