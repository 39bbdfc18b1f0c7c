"""Make a thumbnail of a photo of some size, on whichever of sixteen threads is next."""

import io
import itertools
import random
from concurrent.futures import ThreadPoolExecutor

from PIL import Image

THREADS = 16


def jpeg(side):
    file = io.BytesIO()
    Image.linear_gradient("L").resize((side, side)).convert("RGB").save(file, "JPEG")
    return file.getvalue()


def thumbnail(photo):
    with Image.open(io.BytesIO(photo)) as image:
        return image.convert("RGB").reduce(4).size


def setup(threads=THREADS):
    # A pool each, taken in turn, stands for one busy pool without depending on timing.
    workers = [ThreadPoolExecutor(1) for _ in range(threads)]
    return (
        itertools.cycle(workers),
        [jpeg(side) for side in range(600, 2001, 280)],
        random.Random(0),
    )


def step(state):
    workers, photos, choose = state
    next(workers).submit(thumbnail, choose.choice(photos)).result()
