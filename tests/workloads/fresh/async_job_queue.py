"""Feeds jobs to async workers; clean because the queue is bounded and pushes back."""

import asyncio
import hashlib
import os
import random


async def work(queue):
    while True:
        hashlib.sha256(await queue.get()).hexdigest()
        await asyncio.sleep(random.uniform(0.01, 0.03))
        queue.task_done()


async def setup():
    queue = asyncio.Queue(maxsize=400)
    return queue, [asyncio.create_task(work(queue)) for _ in range(3)]


async def step(state):
    queue, _ = state
    await queue.put(os.urandom(random.randint(2_000, 20_000)))
    await asyncio.sleep(0.003)
