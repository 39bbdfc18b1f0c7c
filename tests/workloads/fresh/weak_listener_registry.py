"""Registers short-lived listeners; clean because the registry holds them only weakly."""

import time
import weakref


class Listener:
    def __init__(self):
        self.inbox = []
        self.buffer = bytearray(6000)
        self.handlers = {"saved": self.on_saved}

    def on_saved(self, when):
        self.inbox.append(when)


def setup():
    return weakref.WeakSet()


def step(registry):
    listener = Listener()
    registry.add(listener)
    listener.handlers["saved"](time.time())
    time.sleep(0.002)
