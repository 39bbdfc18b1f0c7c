"""Serves long polls; leaks because a poll that times out leaves its future in the list."""

import asyncio


async def poll(waiters):
    future = asyncio.get_running_loop().create_future()
    waiters.append(future)
    try:
        return await asyncio.wait_for(future, timeout=0.02)
    except asyncio.TimeoutError:
        return None


async def setup():
    return {"alerts": [], "billing": []}


async def step(topics):
    await asyncio.gather(*(poll(waiters) for waiters in topics.values()))
