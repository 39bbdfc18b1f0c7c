"""Passes frames through shared memory; clean because each block is closed and unlinked."""

import os
import time
import uuid
import zlib
from multiprocessing import shared_memory


def setup():
    return os.urandom(640 * 480 * 3)


def step(frame):
    name = f"leak-example-{uuid.uuid4().hex[:12]}"
    block = shared_memory.SharedMemory(name=name, create=True, size=len(frame))
    try:
        block.buf[: len(frame)] = frame
        reader = shared_memory.SharedMemory(name=name)
        zlib.crc32(reader.buf)
        reader.close()
    finally:
        block.close()
        block.unlink()
    time.sleep(0.03)
