"""10 kB a step; both functions are async."""

import asyncio


async def setup():
    return asyncio.Queue()


async def step(queue):
    await queue.put(bytearray(10_000))
