"""Hands packets to C code; leaks because each Py_IncRef has no matching Py_DecRef."""

import ctypes
import os
import time


def setup():
    incref = ctypes.pythonapi.Py_IncRef
    incref.argtypes = [ctypes.py_object]
    incref.restype = None
    return incref, ctypes.create_string_buffer(1500)


def step(state):
    incref, frame = state
    packet = os.urandom(1400)
    incref(packet)
    ctypes.memmove(frame, packet, len(packet))
    time.sleep(0.003)
