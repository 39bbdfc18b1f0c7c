"""Render a throwaway figure with a few labels to an in-memory image."""

import io

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure


def setup():
    return None


def step(state):
    figure = Figure(figsize=(1, 1), dpi=30)
    FigureCanvasAgg(figure)
    for row in range(7):
        figure.text(0.1, row / 8, str(row))
    figure.savefig(io.BytesIO(), format="raw")
