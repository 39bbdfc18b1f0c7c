"""Builds menu trees with the collector off; leaks because parent links form cycles."""

import gc
import time


class Item:
    def __init__(self, label, parent=None):
        self.label = label
        self.parent = parent
        self.children = []
        if parent is not None:
            parent.children.append(self)


def setup():
    gc.disable()


def step(state):
    root = Item("home")
    for section in range(3):
        node = Item(f"section {section}", root)
        for page in range(5):
            Item(f"page {section}.{page}", node)
    time.sleep(0.01)
