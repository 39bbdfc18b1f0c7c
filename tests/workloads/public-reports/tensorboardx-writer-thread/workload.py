"""Open an event writer, log one number and close the writer."""

import tempfile

from tensorboardX import SummaryWriter


def setup():
    return tempfile.TemporaryDirectory()


def step(folder):
    writer = SummaryWriter(folder.name)
    writer.add_scalar("score", 0.5, 1)
    writer.close()
