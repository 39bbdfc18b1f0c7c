"""Log every number through one writer."""

import tempfile

from tensorboardX import SummaryWriter


def setup():
    folder = tempfile.TemporaryDirectory()
    return folder, SummaryWriter(folder.name)


def step(state):
    state[1].add_scalar("score", 0.5, 1)
