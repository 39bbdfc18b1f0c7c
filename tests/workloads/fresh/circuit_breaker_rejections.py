"""Rejects calls by raising one stored error; leaks because its traceback keeps growing."""

import json
import time


class Breaker:
    def __init__(self):
        self.error = ConnectionError("inventory service is down")

    def call(self, body):
        if self.error is not None:
            raise self.error
        return len(body)


def setup():
    return Breaker()


def step(breaker):
    body = json.dumps({"sku": "A-1042", "at": time.time()})
    try:
        breaker.call(body)
    except ConnectionError:
        time.sleep(0.005)
