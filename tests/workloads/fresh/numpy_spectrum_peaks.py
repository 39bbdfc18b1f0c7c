"""Keeps a few bins of each spectrum; leaks because the saved views pin the whole arrays."""

import time

import numpy as np


def setup():
    return np.random.default_rng(3), []


def step(state):
    rng, peaks = state
    spectrum = np.abs(np.fft.rfft(rng.normal(size=1 << 19)))
    top = int(spectrum.argmax())
    peaks.append(spectrum[top : top + 8])
    time.sleep(0.3)
