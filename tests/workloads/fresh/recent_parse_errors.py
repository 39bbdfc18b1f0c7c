"""Keeps parse errors with tracebacks for a debug page; clean because only 2000 are kept."""

import collections
import json
import random
import time


def parse(line):
    return json.loads(line)["values"]


def setup():
    return collections.deque(maxlen=2000)


def step(errors):
    line = json.dumps({"values": [random.random() for _ in range(60)]})
    if random.random() < 0.3:
        line = line[:-5]
    try:
        parse(line)
    except ValueError as error:
        errors.append(error)
    time.sleep(0.005)
