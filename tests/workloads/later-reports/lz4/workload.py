"""Try to decompress a damaged LZ4 frame and skip it."""

import contextlib

import lz4.frame


def setup():
    text = "".join(f"{n},sensor-{n % 17},ok\n" for n in range(2000))
    frame = bytearray(lz4.frame.compress(text.encode()))
    middle = len(frame) // 2
    frame[middle : middle + 64] = b"\xff" * 64
    return bytes(frame)


def step(frame):
    with contextlib.suppress(RuntimeError):
        lz4.frame.decompress(frame)
