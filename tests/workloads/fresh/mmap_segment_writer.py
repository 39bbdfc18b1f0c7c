"""Writes segments to anonymous maps; leaks because sealed segments are never unmapped."""

import mmap
import os
import time
import zlib

SEGMENT = 1 << 20


def setup():
    return {}


def step(segments):
    segment = mmap.mmap(-1, SEGMENT)
    block = os.urandom(4096)
    while segment.tell() < SEGMENT:
        segment.write(block)
    segments[len(segments)] = (segment, zlib.crc32(segment))
    time.sleep(0.25)
