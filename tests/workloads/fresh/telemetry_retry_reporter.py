"""Exports spans in the background; leaks because rejected batches are parked for ever."""

import json
import queue
import threading
import time
import uuid


def report(spans, dead_letters):
    batches = 0
    while True:
        time.sleep(0.5)
        body = json.dumps([spans.get() for _ in range(spans.qsize())])
        batches += 1
        if batches % 3 == 0:  # the collector throttles every third batch
            dead_letters.append(body)


def setup():
    spans = queue.Queue(maxsize=5000)
    threading.Thread(target=report, args=(spans, []), daemon=True).start()
    return spans


def step(spans):
    spans.put({"trace": uuid.uuid4().hex, "name": "checkout", "start": time.time()})
    time.sleep(0.002)
