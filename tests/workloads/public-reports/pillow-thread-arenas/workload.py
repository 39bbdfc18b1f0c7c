"""Decode and shrink a photo of some size on one of a pool's sixteen threads."""

import io
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from PIL import Image


def shrink(data):
    with Image.open(io.BytesIO(data)) as image:
        return image.convert("RGB").reduce(4).size


def setup():
    photos = []
    for side in (600, 900, 1200, 1500, 1800, 2000):
        out = io.BytesIO()
        Image.linear_gradient("L").resize((side, side)).convert("RGB").save(out, "JPEG")
        photos.append(out.getvalue())
    pool, gate = ThreadPoolExecutor(16), threading.Barrier(16)
    list(pool.map(lambda _: gate.wait(), range(16)))
    return pool, photos, random.Random(0)


def step(state):
    pool, photos, rng = state
    pool.submit(shrink, rng.choice(photos)).result()
