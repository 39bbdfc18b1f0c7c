"""Ask a loopback server that has one middleware for a page that it does not have."""

import asyncio

import aiohttp
from aiohttp import web


@web.middleware
async def passthrough(request, handler):
    return await handler(request)


async def start():
    runner = web.AppRunner(web.Application(middlewares=[passthrough]), access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return runner, aiohttp.ClientSession(), f"http://127.0.0.1:{runner.addresses[0][1]}/absent"


async def ask(session, url):
    async with session.get(url) as reply:
        await reply.read()
        assert reply.status == 404


def setup():
    loop = asyncio.new_event_loop()
    return (loop, *loop.run_until_complete(start()))


def step(state):
    loop, _, session, url = state
    loop.run_until_complete(ask(session, url))
