"""Fans quotes out to subscribers; leaks because one has gone and its queue is never read."""

import asyncio
import random


async def consume(queue, latest):
    while True:
        quote = await queue.get()
        latest[quote["symbol"]] = quote["price"]


async def setup():
    queues = [asyncio.Queue() for _ in range(4)]
    tasks = [asyncio.create_task(consume(queue, {})) for queue in queues]
    tasks[-1].cancel()
    return queues, tasks


async def step(state):
    queues, _ = state
    for symbol in ("ACME", "BOLT", "CRUX", "DYNA"):
        quote = {"symbol": symbol, "price": random.uniform(10, 90)}
        for queue in queues:
            queue.put_nowait(quote)
    await asyncio.sleep(0.004)
