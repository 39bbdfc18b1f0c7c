"""Compiles a new pattern per search; clean because the re module caps its own cache."""

import random
import re
import time


def setup():
    return "\n".join(f"ticket-{random.randrange(10**6)} status=open" for _ in range(300))


def step(text):
    ticket = random.randrange(10**6)
    re.findall(rf"ticket-{ticket}\s+status=(open|closed|waiting)", text)
    time.sleep(0.01)
