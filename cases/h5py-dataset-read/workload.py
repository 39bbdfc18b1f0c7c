"""Look a dataset up and read one row of it."""

import tempfile

import h5py
import numpy as np

path = f"{tempfile.mkdtemp()}/table.h5"
with h5py.File(path, "w") as file:
    file["table"] = np.ones((200, 200))

with h5py.File(path, "r") as file:
    while True:
        file["table"][0]
