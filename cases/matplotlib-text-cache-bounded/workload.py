"""Save a throwaway figure with a column of numbers to an in-memory image."""

import gc
import io

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties


def setup():
    # Each line is a cache entry, so the cache is full early in the run.
    return "\n".join(map(str, range(32)))


def step(text):
    figure = Figure(figsize=(1, 1), dpi=30)
    FigureCanvasAgg(figure)
    figure.text(0.1, 0.1, text)
    figure.savefig(io.BytesIO(), format="raw")


def counters(text):
    return {"font_properties": sum(type(item) is FontProperties for item in gc.get_objects())}
