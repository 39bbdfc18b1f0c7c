"""Opens and closes views; leaks because each stays connected to the settings signal."""

import time


class Signal:
    def __init__(self):
        self.receivers = []

    def connect(self, receiver):
        self.receivers.append(receiver)


class View:
    def __init__(self, theme_changed):
        self.rows = [f"row {i}" for i in range(30)]
        self.visible = True
        theme_changed.connect(self.repaint)

    def repaint(self):
        return "\n".join(self.rows) if self.visible else ""


def setup():
    return Signal()


def step(theme_changed):
    view = View(theme_changed)
    view.repaint()
    time.sleep(0.02)
    view.visible = False
