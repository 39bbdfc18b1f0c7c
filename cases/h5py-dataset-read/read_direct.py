"""Read the row into an array that exists."""

import tempfile

import h5py
import numpy as np

path = f"{tempfile.mkdtemp()}/table.h5"
with h5py.File(path, "w") as file:
    file["table"] = np.ones((200, 200))

with h5py.File(path, "r") as file:
    row = np.empty(200)
    while True:
        file["table"].read_direct(row, np.s_[0])
